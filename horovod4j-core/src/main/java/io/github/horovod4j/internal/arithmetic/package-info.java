/** Arithmetic on floating-point tensors, a cache-sized chunk at a time. */
@NullMarked
package io.github.horovod4j.internal.arithmetic;

import org.jspecify.annotations.NullMarked;
