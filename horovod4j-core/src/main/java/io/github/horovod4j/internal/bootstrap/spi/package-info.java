/** What core cannot do in pure Java. It finds implementations, if there are any, by ServiceLoader. */
@NullMarked
package io.github.horovod4j.internal.bootstrap.spi;

import org.jspecify.annotations.NullMarked;
