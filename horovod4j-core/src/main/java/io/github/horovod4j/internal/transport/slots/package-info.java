/** Pipes through memory that both ranks can see, be they processes or threads. */
@NullMarked
package io.github.horovod4j.internal.transport.slots;

import org.jspecify.annotations.NullMarked;
