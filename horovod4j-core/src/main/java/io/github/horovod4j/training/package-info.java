/** Data-parallel training for any framework: gradients, optimizers, samplers and replicas. */
@NullMarked
package io.github.horovod4j.training;

import org.jspecify.annotations.NullMarked;
