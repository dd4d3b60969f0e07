/** The MPI back end: one thread, one MPI for the life of the process, and a communicator for each job. */
@NullMarked
package io.github.horovod4j.jna.mpi;

import org.jspecify.annotations.NullMarked;
