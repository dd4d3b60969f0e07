/** How a model's gradients are summed over passes, compressed and exchanged, and what else keeps its copies alike. */
@NullMarked
package io.github.horovod4j.internal.training;

import org.jspecify.annotations.NullMarked;
