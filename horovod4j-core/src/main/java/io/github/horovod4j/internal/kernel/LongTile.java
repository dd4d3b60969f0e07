package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;

/** Computes in {@code long}, for {@code INT64} and for averages of narrower integers, which so cannot overflow. */
final class LongTile extends Tile {
    private final long[] values = new long[CAPACITY];
    private final BufferMemory valuesView = BufferMemory.of(values);
    private final IntTile narrow = new IntTile();

    @Override
    void load(DataType type, Memory source, long index, int count) {
        if (type == DataType.INT64) {
            source.read(index, valuesView, 0, count);
            return;
        }
        narrow.load(type, source, index, count);
        for (int i = 0; i < count; i++) {
            values[i] = narrow.values[i];
        }
    }

    @Override
    void store(DataType type, Memory target, long index, int count) {
        if (type == DataType.INT64) {
            target.write(index, valuesView, 0, count);
            return;
        }
        for (int i = 0; i < count; i++) {
            narrow.values[i] = (int) values[i];
        }
        narrow.store(type, target, index, count);
    }

    @Override
    void combine(ReduceOp op, Tile right, int count) {
        Loops.combine(op, values, ((LongTile) right).values, padded(count));
    }

    @Override
    void divide(int divisor, int count) {
        for (int i = 0; i < count; i++) {
            values[i] /= divisor;
        }
    }

    @Override
    void scale(double factor, int count) {
        for (int i = 0; i < count; i++) {
            values[i] = Types.scale(values[i], factor);
        }
    }
}
