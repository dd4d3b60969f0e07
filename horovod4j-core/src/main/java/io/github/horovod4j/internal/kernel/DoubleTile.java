package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.Arrays;

/** Computes in {@code double}, for {@code FLOAT64}. */
final class DoubleTile extends RealTile {
    private static final double[] INFINITIES = new double[CAPACITY];

    static {
        Arrays.fill(INFINITIES, Double.POSITIVE_INFINITY);
    }

    private final double[] values = new double[CAPACITY];
    private final double[] probes = new double[CAPACITY];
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
        Loops.combine(op, values, ((DoubleTile) right).values, padded(count));
    }

    @Override
    void divide(int divisor, int count) {
        int end = padded(count);
        for (int i = 0; i < end; i++) {
            values[i] /= divisor;
        }
    }

    @Override
    void canonicalize(int count) {
        for (int i = count < SHORTEST_LOOP ? 0 : firstNan(count); i < count; i++) {
            if (Double.isNaN(values[i])) {
                values[i] = Double.NaN;
            }
        }
    }

    /** Returns {@code count} if there is none. */
    private int firstNan(int count) {
        // A test of each element does not vectorise, but these two do, and only a NaN makes this sum not infinite.
        for (int i = 0; i < count; i++) {
            probes[i] = Math.abs(values[i]) + Double.POSITIVE_INFINITY;
        }
        int first = Arrays.mismatch(probes, 0, count, INFINITIES, 0, count);
        return first < 0 ? count : first;
    }

    @Override
    void scale(double factor, int count) {
        int end = padded(count);
        for (int i = 0; i < end; i++) {
            values[i] = values[i] * factor;
        }
    }

    @Override
    void measure(RealTile right, int count, Geometry geometry) {
        double[] others = ((DoubleTile) right).values;
        double aa = 0;
        double ab = 0;
        double bb = 0;
        for (int i = 0; i < count; i++) {
            double a = values[i];
            double b = others[i];
            aa += a * a;
            ab += a * b;
            bb += b * b;
        }
        geometry.add(aa, ab, bb);
    }

    @Override
    void blend(double ownWeight, RealTile right, double rightWeight, int count) {
        double[] others = ((DoubleTile) right).values;
        for (int i = 0; i < count; i++) {
            values[i] = ownWeight * values[i] + rightWeight * others[i];
        }
    }
}
