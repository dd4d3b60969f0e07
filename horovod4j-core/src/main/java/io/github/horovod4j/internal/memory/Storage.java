package io.github.horovod4j.internal.memory;

import java.nio.ByteBuffer;
import java.util.function.Function;

/**
 * The part of a tensor that the library sees and its users do not.
 *
 * @param memory the elements, in row-major order
 * @param origin the array or buffer that was wrapped, which all views of it share
 * @param startBytes where in the origin the elements begin
 */
public record Storage(Memory memory, Shape shape, Object origin, long startBytes) {
    private static Function<Object, Storage> accessor = tensor -> {
        throw new IllegalStateException("The tensor class has not been loaded.");
    };

    public Storage {
        if (shape.elementCount() != memory.length()) {
            throw new IllegalArgumentException("The shape " + shape + " holds " + shape.elementCount()
                    + " elements, but the data has " + memory.length() + ".");
        }
    }

    /** Called once by the public tensor class, which so needs no public accessor. */
    public static void accessThrough(Function<Object, Storage> tensorsAccessor) {
        accessor = tensorsAccessor;
    }

    /** The one way from a {@code Tensor} to its memory. That class lies above this one, and so cannot be named. */
    public static Storage of(Object tensor) {
        return accessor.apply(tensor);
    }

    public Storage rows(long from, long to) {
        long start = from * shape.elementsPerRow();
        Shape sliced = shape.withRows(to - from);
        return new Storage(
                memory.slice(start, sliced.elementCount()),
                sliced,
                origin,
                startBytes + start * memory.carrier().bytes());
    }

    public Storage reshaped(Shape newShape) {
        return new Storage(memory, newShape, origin, startBytes);
    }

    /** Tells whether the memory has been freed, as that of an {@code Arena} can be. */
    public boolean isClosed() {
        try {
            if (origin instanceof ByteBuffer && memory.length() > 0) {
                memory.bits(0);
            }
            return false;
        } catch (IllegalStateException closed) {
            return true;
        }
    }

    public long endBytes() {
        return startBytes + memory.length() * memory.carrier().bytes();
    }

    /** Tells whether the two are known to share memory. Two direct buffers over the same bytes look distinct. */
    @SuppressWarnings("ReferenceEquality")
    public boolean overlaps(Storage other) {
        return origin == other.origin
                && Math.max(startBytes, other.startBytes) < Math.min(endBytes(), other.endBytes());
    }

    public boolean coincides(Storage other) {
        return overlaps(other) && startBytes == other.startBytes && endBytes() == other.endBytes();
    }
}
