package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;

/** Computes in {@code double}, for {@code FLOAT64}. */
final class DoubleTile extends Tile {
    private final double[] values = new double[CAPACITY];
    private final BufferMemory valuesView = BufferMemory.of(values);

    @Override
    void load(DataType type, Memory source, long index, int count) {
        source.read(index, valuesView, 0, count);
    }

    @Override
    void store(DataType type, Memory target, long index, int count) {
        target.write(index, valuesView, 0, count);
    }

    @Override
    void combine(ReduceOp op, Tile right, int count) {
        Loops.combine(op, values, ((DoubleTile) right).values, count);
    }

    @Override
    void divide(int divisor, int count) {
        for (int i = 0; i < count; i++) {
            values[i] /= divisor;
        }
    }

    @Override
    void canonicalize(int count) {
        for (int i = 0; i < count; i++) {
            if (Double.isNaN(values[i])) {
                values[i] = Double.NaN;
            }
        }
    }
}
