package io.github.horovod4j.internal.memory;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The dimensions of a tensor. Immutable. */
public final class Shape {
    public static final int MAX_DIMENSIONS = 32;

    /** Leaves room to count the bytes of the widest partial result in a {@code long}. */
    private static final long MAX_ELEMENTS = Long.MAX_VALUE / 16;

    public static final Shape SCALAR = of();

    private final long[] dimensions;
    private final long elementCount;

    private Shape(long[] dimensions) {
        if (dimensions.length > MAX_DIMENSIONS) {
            throw new IllegalArgumentException(
                    "A tensor has at most " + MAX_DIMENSIONS + " dimensions, not " + dimensions.length + ".");
        }
        this.dimensions = dimensions;
        long count = 1;
        for (long dimension : dimensions) {
            if (dimension < 0) {
                throw new IllegalArgumentException("The shape " + this + " has a negative dimension.");
            }
            if (Math.multiplyHigh(count, dimension) != 0 || Long.compareUnsigned(count * dimension, MAX_ELEMENTS) > 0) {
                throw new IllegalArgumentException("The shape " + this + " has too many elements to address.");
            }
            count *= dimension;
        }
        elementCount = count;
    }

    public static Shape of(long... dimensions) {
        return new Shape(dimensions.clone());
    }

    public long elementCount() {
        return elementCount;
    }

    /** Returns the size of the first dimension. A scalar is one row. */
    public long rows() {
        return dimensions.length == 0 ? 1 : dimensions[0];
    }

    public long elementsPerRow() {
        long count = 1;
        for (int axis = 1; axis < dimensions.length; axis++) {
            count *= dimensions[axis];
        }
        return count;
    }

    /** Describes a shape whose first dimension may be anything. */
    public String toStringWithAnyRows() {
        return withRows(0).toString().replaceFirst("0", "*");
    }

    public Shape withRows(long rows) {
        long[] changed = Arrays.copyOf(dimensions, Math.max(1, dimensions.length));
        changed[0] = rows;
        return new Shape(changed);
    }

    public long[] toArray() {
        return dimensions.clone();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Shape shape && Arrays.equals(dimensions, shape.dimensions);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(dimensions);
    }

    @Override
    public String toString() {
        return Arrays.toString(dimensions);
    }
}
