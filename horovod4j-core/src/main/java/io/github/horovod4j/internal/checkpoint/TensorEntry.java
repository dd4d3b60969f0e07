package io.github.horovod4j.internal.checkpoint;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.tensor.DataType;

/**
 * One tensor of a file.
 *
 * @param dtype its type as the file names it, which we may not know
 * @param startBytes where its elements begin, counted from the end of the header
 */
public record TensorEntry(String dtype, Shape shape, long startBytes, long endBytes) {
    static TensorEntry of(Dtype dtype, Shape shape, long startBytes) {
        return new TensorEntry(dtype.name(), shape, startBytes, startBytes + shape.elementCount() * dtype.bytes);
    }

    /**
     * Returns the type that it is read as.
     *
     * @throws IllegalStateException if there is none, which cannot be in a file that we wrote
     */
    public DataType type() {
        Dtype known = Dtype.named(dtype);
        if (known == null) {
            throw new IllegalStateException("No DataType holds " + form() + ".");
        }
        return known.readAs;
    }

    /** Returns the type and shape, as a tensor prints them. A type that is no {@code DataType} has the file's name. */
    public String form() {
        Dtype known = Dtype.named(dtype);
        return (known == null || known.widening != null ? dtype : known.readAs.toString()) + shape;
    }
}
