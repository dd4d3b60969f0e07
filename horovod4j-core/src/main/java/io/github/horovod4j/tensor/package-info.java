/** Tensors, their element types, and the reductions that combine them. */
@NullMarked
package io.github.horovod4j.tensor;

import org.jspecify.annotations.NullMarked;
