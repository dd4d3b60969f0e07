/** Runs the steps of plans over pipes, a packet at a time. */
@NullMarked
package io.github.horovod4j.internal.exec;

import org.jspecify.annotations.NullMarked;
