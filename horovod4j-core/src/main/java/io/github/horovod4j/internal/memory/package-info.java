/** Runs of primitive values, wherever they live: arrays, buffers, mappings or a transport's slots. */
@NullMarked
package io.github.horovod4j.internal.memory;

import org.jspecify.annotations.NullMarked;
