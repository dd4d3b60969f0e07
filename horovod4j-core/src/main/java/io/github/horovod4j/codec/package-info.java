/** How Java values become bytes for the collectives on objects. */
@NullMarked
package io.github.horovod4j.codec;

import org.jspecify.annotations.NullMarked;
