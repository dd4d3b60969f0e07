/** A Poisson solver on a grid whose rows are spread over the ranks. */
@NullMarked
package io.github.horovod4j.examples.grid;

import org.jspecify.annotations.NullMarked;
