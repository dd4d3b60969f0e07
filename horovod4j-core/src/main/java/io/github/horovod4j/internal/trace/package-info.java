/** Counters, the flight recorder, the timeline, and the ways out to JMX and JFR. */
@NullMarked
package io.github.horovod4j.internal.trace;

import org.jspecify.annotations.NullMarked;
