/** Turns settings into a running job: finds out how this process was started, and picks and connects a transport. */
@NullMarked
package io.github.horovod4j.internal.bootstrap;

import org.jspecify.annotations.NullMarked;
