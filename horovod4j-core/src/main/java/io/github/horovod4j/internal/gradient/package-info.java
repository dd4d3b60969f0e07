/** How a model's gradients are summed over passes, compressed, and exchanged. */
@NullMarked
package io.github.horovod4j.internal.gradient;

import org.jspecify.annotations.NullMarked;
