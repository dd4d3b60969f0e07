package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;

/**
 * A few elements, widened into a plain array that fits the first-level cache.
 *
 * <p>The JIT vectorises a counted loop over arrays that share an index, and little else. Copying in and out in bulk
 * costs less than a scalar loop over the tensor itself, and one loop then serves arrays and buffers alike.
 */
abstract class Tile {
    static final int CAPACITY = 1024;

    static final int SHORTEST_LOOP = 256;

    /**
     * Returns how far a loop that should be vectorised runs. The JIT fits a loop to the lengths that it has seen, for
     * good: one that got hot on single numbers is ten times too slow for tensors. What lies past {@code count} is never
     * stored.
     */
    static int padded(int count) {
        return Math.max(count, SHORTEST_LOOP);
    }

    /** Reads {@code count} elements of {@code type}. */
    abstract void load(DataType type, Memory source, long index, int count);

    /** Writes {@code count} elements of {@code type}. */
    abstract void store(DataType type, Memory target, long index, int count);

    /** Sets each element to {@code this op right}. An average is a sum here. {@code right} is of the same class. */
    abstract void combine(ReduceOp op, Tile right, int count);

    abstract void divide(int divisor, int count);

    /** Multiplies each element. Integers are truncated toward zero. */
    abstract void scale(double factor, int count);

    /** Gives every NaN the same bits. Which NaN an addition returns changes when the JIT compiles it. */
    void canonicalize(int count) {}

    /** Reads unfinished results, as another rank's {@link #storePartials} wrote them. */
    void loadPartials(DataType partialType, Memory source, long index, int count) {
        load(partialType, source, index, count);
    }

    void storePartials(DataType partialType, Memory target, long index, int count) {
        store(partialType, target, index, count);
    }
}
