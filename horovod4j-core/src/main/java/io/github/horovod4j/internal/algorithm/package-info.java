/**
 * How a collective's data moves, written once for every transport. An algorithm is a schedule of hops, and holds no
 * thread, socket or clock.
 */
@NullMarked
package io.github.horovod4j.internal.algorithm;

import org.jspecify.annotations.NullMarked;
