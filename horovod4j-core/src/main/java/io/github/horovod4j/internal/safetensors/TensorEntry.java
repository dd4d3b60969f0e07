package io.github.horovod4j.internal.safetensors;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.tensor.DataType;

/**
 * One tensor of a file.
 *
 * @param startBytes where its elements begin, counted from the end of the header
 */
public record TensorEntry(DataType type, Shape shape, long startBytes) {
    long endBytes() {
        return startBytes + shape.elementCount() * type.bytes();
    }

    /** Returns the type and shape, as a tensor prints them. */
    public String form() {
        return type + shape.toString();
    }
}
