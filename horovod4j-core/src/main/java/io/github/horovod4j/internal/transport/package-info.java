/** Moves packets between two ranks without blocking. Everything above is written against these interfaces alone. */
@NullMarked
package io.github.horovod4j.internal.transport;

import org.jspecify.annotations.NullMarked;
