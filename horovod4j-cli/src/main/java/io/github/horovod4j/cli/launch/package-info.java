/** Runs a static or an elastic job under the one supervisor of processes, and tells which rank failed. */
@NullMarked
package io.github.horovod4j.cli.launch;

import org.jspecify.annotations.NullMarked;
