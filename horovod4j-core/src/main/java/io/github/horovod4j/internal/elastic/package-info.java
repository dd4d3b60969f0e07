/** Who belongs to an elastic job. The launcher alone decides, and each worker is tethered to it. */
@NullMarked
package io.github.horovod4j.internal.elastic;

import org.jspecify.annotations.NullMarked;
