package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.HalfFloats;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.Arrays;

/** Computes in {@code float}, for {@code FLOAT32} and the two 16-bit formats. */
final class FloatTile extends RealTile {
    private static final float[] INFINITIES = new float[CAPACITY];

    static {
        Arrays.fill(INFINITIES, Float.POSITIVE_INFINITY);
    }

    private final float[] values = new float[CAPACITY];
    private final float[] probes = new float[CAPACITY];
    private final BufferMemory valuesView = BufferMemory.of(values);
    private final short[] halves = new short[CAPACITY];
    private final BufferMemory halvesView = BufferMemory.of(halves);

    @Override
    void load(DataType type, Memory source, long index, int count) {
        if (type == DataType.FLOAT32) {
            source.read(index, valuesView, 0, count);
            return;
        }
        source.read(index, halvesView, 0, count);
        for (int i = 0; i < count; i++) {
            values[i] =
                    type == DataType.FLOAT16 ? HalfFloats.fromFloat16(halves[i]) : HalfFloats.fromBfloat16(halves[i]);
        }
    }

    @Override
    void store(DataType type, Memory target, long index, int count) {
        if (type == DataType.FLOAT32) {
            target.write(index, valuesView, 0, count);
            return;
        }
        for (int i = 0; i < count; i++) {
            halves[i] = type == DataType.FLOAT16 ? HalfFloats.toFloat16(values[i]) : HalfFloats.toBfloat16(values[i]);
        }
        target.write(index, halvesView, 0, count);
    }

    @Override
    void combine(ReduceOp op, Tile right, int count) {
        Loops.combine(op, values, ((FloatTile) right).values, padded(count));
    }

    @Override
    void divide(int divisor, int count) {
        int end = padded(count);
        if (Integer.bitCount(divisor) == 1) {
            // The same bits as dividing, several times faster.
            float reciprocal = 1f / divisor;
            for (int i = 0; i < end; i++) {
                values[i] *= reciprocal;
            }
            return;
        }
        for (int i = 0; i < end; i++) {
            values[i] /= (float) divisor;
        }
    }

    @Override
    void canonicalize(int count) {
        for (int i = count < SHORTEST_LOOP ? 0 : firstNan(count); i < count; i++) {
            if (Float.isNaN(values[i])) {
                values[i] = Float.NaN;
            }
        }
    }

    /** Returns {@code count} if there is none. */
    private int firstNan(int count) {
        // A test of each element does not vectorise, but these two do, and only a NaN makes this sum not infinite.
        for (int i = 0; i < count; i++) {
            probes[i] = Math.abs(values[i]) + Float.POSITIVE_INFINITY;
        }
        int first = Arrays.mismatch(probes, 0, count, INFINITIES, 0, count);
        return first < 0 ? count : first;
    }

    @Override
    void scale(double factor, int count) {
        for (int i = 0; i < count; i++) {
            values[i] = (float) (values[i] * factor);
        }
    }

    @Override
    void measure(RealTile right, int count, Geometry geometry) {
        float[] others = ((FloatTile) right).values;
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
        float[] others = ((FloatTile) right).values;
        for (int i = 0; i < count; i++) {
            values[i] = (float) (ownWeight * values[i] + rightWeight * others[i]);
        }
    }
}
