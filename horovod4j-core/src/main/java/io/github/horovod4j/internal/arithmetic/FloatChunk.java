package io.github.horovod4j.internal.arithmetic;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.HalfFloats;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import java.util.Arrays;

/** A chunk that computes in {@code float}, for tensors of any floating-point type. */
final class FloatChunk extends Chunk {
    /** Adding and subtracting this rounds away what would become subnormal, which processors handle very slowly. */
    private static final float FLOOR = 0x1p-80f;

    private final float[] values = new float[CAPACITY];
    private final short[] halves = new short[CAPACITY];
    private final BufferMemory valuesMemory = BufferMemory.of(values);
    private final BufferMemory halvesMemory = BufferMemory.of(halves);

    @Override
    void load(DataType type, Memory memory, long start) {
        if (type == DataType.FLOAT32) {
            memory.read(start, valuesMemory, 0, length);
        } else if (type == DataType.FLOAT64) {
            for (int i = 0; i < length; i++) {
                values[i] = (float) Double.longBitsToDouble(memory.bits(start + i));
            }
        } else {
            memory.read(start, halvesMemory, 0, length);
            boolean brain = type == DataType.BFLOAT16;
            for (int i = 0; i < length; i++) {
                values[i] = brain ? HalfFloats.fromBfloat16(halves[i]) : HalfFloats.fromFloat16(halves[i]);
            }
        }
    }

    @Override
    void store(DataType type, Memory memory, long start) {
        if (type == DataType.FLOAT32) {
            memory.write(start, valuesMemory, 0, length);
        } else if (type == DataType.FLOAT64) {
            for (int i = 0; i < length; i++) {
                memory.setBits(start + i, Double.doubleToRawLongBits(values[i]));
            }
        } else {
            boolean brain = type == DataType.BFLOAT16;
            for (int i = 0; i < length; i++) {
                halves[i] = brain ? HalfFloats.toBfloat16(values[i]) : HalfFloats.toFloat16(values[i]);
            }
            memory.write(start, halvesMemory, 0, length);
        }
    }

    @Override
    public void clear() {
        Arrays.fill(values, 0, length, 0);
    }

    @Override
    public void set(double factor, Chunk other) {
        float[] x = ((FloatChunk) other).values;
        float a = (float) factor;
        for (int i = 0; i < length; i++) {
            values[i] = a * x[i];
        }
    }

    @Override
    public void add(double factor, Chunk other) {
        float[] x = ((FloatChunk) other).values;
        float a = (float) factor;
        for (int i = 0; i < length; i++) {
            values[i] += a * x[i];
        }
    }

    @Override
    public void blend(double keep, double factor, Chunk other) {
        float[] x = ((FloatChunk) other).values;
        float k = (float) keep;
        float a = (float) factor;
        for (int i = 0; i < length; i++) {
            values[i] = k * values[i] + a * x[i] + FLOOR - FLOOR;
        }
    }

    @Override
    public void square() {
        for (int i = 0; i < length; i++) {
            values[i] *= values[i];
        }
    }

    @Override
    public void addOverRoot(double factor, Chunk dividend, Chunk squares, double epsilon) {
        float[] x = ((FloatChunk) dividend).values;
        float[] s = ((FloatChunk) squares).values;
        float a = (float) factor;
        float e = (float) epsilon;
        for (int i = 0; i < length; i++) {
            values[i] += a * x[i] / ((float) Math.sqrt(s[i]) + e);
        }
    }

    @Override
    public void follow(Chunk rounded, DataType type) {
        float[] x = ((FloatChunk) rounded).values;
        boolean brain = type == DataType.BFLOAT16;
        for (int i = 0; i < length; i++) {
            float own = brain
                    ? HalfFloats.fromBfloat16(HalfFloats.toBfloat16(values[i]))
                    : HalfFloats.fromFloat16(HalfFloats.toFloat16(values[i]));
            values[i] = own == x[i] ? values[i] : x[i];
        }
    }

    @Override
    public double sumOfSquares() {
        double sum = 0;
        for (int i = 0; i < length; i++) {
            sum += (double) values[i] * values[i];
        }
        return sum;
    }
}
