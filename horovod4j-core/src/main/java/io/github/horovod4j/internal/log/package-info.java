/** The library's one logger. */
@NullMarked
package io.github.horovod4j.internal.log;

import org.jspecify.annotations.NullMarked;
