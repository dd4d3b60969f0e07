/** Topic modelling on the parameter store. */
@NullMarked
package io.github.horovod4j.examples.topics;

import org.jspecify.annotations.NullMarked;
