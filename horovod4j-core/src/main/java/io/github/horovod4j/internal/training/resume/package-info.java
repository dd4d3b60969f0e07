/** How the ranks of a job agree on a generation and on a checkpoint. */
@NullMarked
package io.github.horovod4j.internal.training.resume;

import org.jspecify.annotations.NullMarked;
