/** Named tensors on disk: checkpoints that survive a crash, and plain safetensors files. */
@NullMarked
package io.github.horovod4j.checkpoint;

import org.jspecify.annotations.NullMarked;
