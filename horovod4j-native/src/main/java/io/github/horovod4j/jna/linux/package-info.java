/** Calls into Linux's C library: thread affinity, and keeping MPI away from the JVM's signals. */
@NullMarked
package io.github.horovod4j.jna.linux;

import org.jspecify.annotations.NullMarked;
