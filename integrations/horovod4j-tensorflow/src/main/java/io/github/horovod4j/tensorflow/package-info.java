/** Training with TensorFlow Java. Start at {@link io.github.horovod4j.tensorflow.DistributedMinimizer}. */
@NullMarked
package io.github.horovod4j.tensorflow;

import org.jspecify.annotations.NullMarked;
