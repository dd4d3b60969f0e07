/** Keeps the time that the JIT spends on this library short. */
@NullMarked
package io.github.horovod4j.internal.jit;

import org.jspecify.annotations.NullMarked;
