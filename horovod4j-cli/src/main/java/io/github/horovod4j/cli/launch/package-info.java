/** Places the ranks of a job, waits for them, and tells which one failed. */
@NullMarked
package io.github.horovod4j.cli.launch;

import org.jspecify.annotations.NullMarked;
