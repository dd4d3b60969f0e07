/** Training with the Deep Java Library. Start at {@link io.github.horovod4j.djl.DistributedTrainer}. */
@NullMarked
package io.github.horovod4j.djl;

import org.jspecify.annotations.NullMarked;
