/** Leaves the starting of ranks to mpirun. */
@NullMarked
package io.github.horovod4j.cli.mpi;

import org.jspecify.annotations.NullMarked;
