/** The labelled images that the examples learn from. */
@NullMarked
package io.github.horovod4j.examples.data;

import org.jspecify.annotations.NullMarked;
