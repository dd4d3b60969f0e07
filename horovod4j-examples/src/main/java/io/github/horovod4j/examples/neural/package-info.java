/** A small neural network in plain Java, and its data-parallel training. */
@NullMarked
package io.github.horovod4j.examples.neural;

import org.jspecify.annotations.NullMarked;
