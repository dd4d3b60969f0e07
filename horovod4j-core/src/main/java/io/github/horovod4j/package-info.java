/** Collective communication for training loops. Start at {@link io.github.horovod4j.Horovod}. */
@NullMarked
package io.github.horovod4j;

import org.jspecify.annotations.NullMarked;
