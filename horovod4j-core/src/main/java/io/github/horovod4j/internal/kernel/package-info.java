/** The arithmetic of reductions, for every type. */
@NullMarked
package io.github.horovod4j.internal.kernel;

import org.jspecify.annotations.NullMarked;
