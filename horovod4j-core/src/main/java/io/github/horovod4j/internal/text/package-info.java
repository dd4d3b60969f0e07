/** Pieces of the sentences that errors are made of. */
@NullMarked
package io.github.horovod4j.internal.text;

import org.jspecify.annotations.NullMarked;
