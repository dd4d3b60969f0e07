package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;

/** Computes in {@code int}, for {@code INT32} and everything narrower. Storing keeps the low bits, so sums wrap. */
final class IntTile extends Tile {
    final int[] values = new int[CAPACITY];
    private final BufferMemory valuesView = BufferMemory.of(values);
    private final short[] shorts = new short[CAPACITY];
    private final BufferMemory shortsView = BufferMemory.of(shorts);
    private final byte[] bytes = new byte[CAPACITY];
    private final BufferMemory bytesView = BufferMemory.of(bytes);

    @Override
    void load(DataType type, Memory source, long index, int count) {
        switch (type) {
            case INT32 -> source.read(index, valuesView, 0, count);
            case INT16 -> {
                source.read(index, shortsView, 0, count);
                for (int i = 0; i < count; i++) {
                    values[i] = shorts[i];
                }
            }
            default -> {
                source.read(index, bytesView, 0, count);
                int mask = type == DataType.INT8 ? -1 : 0xff;
                int ceiling = type == DataType.BOOL ? 1 : 0xff;
                for (int i = 0; i < count; i++) {
                    values[i] = Math.min(bytes[i] & mask, ceiling);
                }
            }
        }
    }

    @Override
    void store(DataType type, Memory target, long index, int count) {
        switch (type) {
            case INT32 -> target.write(index, valuesView, 0, count);
            case INT16 -> {
                for (int i = 0; i < count; i++) {
                    shorts[i] = (short) values[i];
                }
                target.write(index, shortsView, 0, count);
            }
            default -> {
                for (int i = 0; i < count; i++) {
                    bytes[i] = (byte) values[i];
                }
                target.write(index, bytesView, 0, count);
            }
        }
    }

    @Override
    void combine(ReduceOp op, Tile right, int count) {
        Loops.combine(op, values, ((IntTile) right).values, padded(count));
    }

    @Override
    void divide(int divisor, int count) {
        for (int i = 0; i < count; i++) {
            values[i] /= divisor;
        }
    }

    @Override
    void scale(double factor, int count) {
        throw new IllegalStateException("Integers are scaled in 64 bits.");
    }
}
