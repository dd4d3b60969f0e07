package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;

/** Averages {@code INT64} without overflow, by summing each value's upper and lower 32 bits apart. */
final class LongAverageTile extends Tile {
    static final int LONGS_PER_PARTIAL = 2;
    private static final long LOW_BITS = 0xffff_ffffL;

    /** For each element the signed upper part, then the unsigned lower part. */
    private final long[] parts = new long[LONGS_PER_PARTIAL * CAPACITY];

    private final BufferMemory partsView = BufferMemory.of(parts);
    private final long[] whole = new long[CAPACITY];
    private final BufferMemory wholeView = BufferMemory.of(whole);

    @Override
    void load(DataType type, Memory source, long index) {
        source.read(index, wholeView, 0, length);
        for (int i = 0; i < length; i++) {
            set(i, whole[i]);
        }
    }

    @Override
    void store(DataType type, Memory target, long index) {
        for (int i = 0; i < length; i++) {
            whole[i] = get(i);
        }
        target.write(index, wholeView, 0, length);
    }

    @Override
    void loadPartials(DataType partialType, Memory source, long index) {
        source.read(index, partsView, 0, LONGS_PER_PARTIAL * length);
    }

    @Override
    void storePartials(DataType partialType, Memory target, long index) {
        target.write(index, partsView, 0, LONGS_PER_PARTIAL * length);
    }

    @Override
    void combine(ReduceOp op, Tile other) {
        long[] x = ((LongAverageTile) other).parts;
        int end = LONGS_PER_PARTIAL * length;
        for (int i = 0; i < end; i++) {
            parts[i] += x[i];
        }
    }

    /** Long division in base 2^32, which floors; a negative quotient with a remainder then moves up, toward zero. */
    @Override
    void divide(int divisor) {
        for (int i = 0; i < length; i++) {
            long high = parts[2 * i] + (parts[2 * i + 1] >>> 32);
            long low = ((long) Math.floorMod(high, divisor) << 32) | (parts[2 * i + 1] & LOW_BITS);
            parts[2 * i] = Math.floorDiv(high, divisor);
            parts[2 * i + 1] = low / divisor + (high < 0 && low % divisor != 0 ? 1 : 0);
        }
    }

    @Override
    void scale(double factor) {
        for (int i = 0; i < length; i++) {
            set(i, Types.scale(get(i), factor));
        }
    }

    private long get(int i) {
        return (parts[2 * i] << 32) + parts[2 * i + 1];
    }

    private void set(int i, long value) {
        parts[2 * i] = value >> 32;
        parts[2 * i + 1] = value & LOW_BITS;
    }
}
