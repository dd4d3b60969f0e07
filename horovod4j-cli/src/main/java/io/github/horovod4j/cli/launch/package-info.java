/** Starts the processes of a job, waits for them, stops them, and tells which one failed. */
@NullMarked
package io.github.horovod4j.cli.launch;

import org.jspecify.annotations.NullMarked;
