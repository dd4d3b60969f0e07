/** The arithmetic of reductions and optimizers, for every type, a cache-sized tile at a time. */
@NullMarked
package io.github.horovod4j.internal.kernel;

import org.jspecify.annotations.NullMarked;
