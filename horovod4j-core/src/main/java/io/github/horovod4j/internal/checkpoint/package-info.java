/** The safetensors format: the length of a JSON header, that header, and the tensors' bytes. */
@NullMarked
package io.github.horovod4j.internal.checkpoint;

import org.jspecify.annotations.NullMarked;
