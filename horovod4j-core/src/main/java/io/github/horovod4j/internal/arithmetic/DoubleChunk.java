package io.github.horovod4j.internal.arithmetic;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import java.util.Arrays;

/** A chunk that computes in {@code double}, for tensors that are all {@code FLOAT64}. */
final class DoubleChunk extends Chunk {
    /** As in {@link FloatChunk}. */
    private static final double FLOOR = 0x1p-900;

    private final double[] values = new double[CAPACITY];
    private final BufferMemory valuesMemory = BufferMemory.of(values);

    @Override
    void load(DataType type, Memory memory, long start) {
        memory.read(start, valuesMemory, 0, length);
    }

    @Override
    void store(DataType type, Memory memory, long start) {
        memory.write(start, valuesMemory, 0, length);
    }

    @Override
    public void clear() {
        Arrays.fill(values, 0, length, 0);
    }

    @Override
    public void set(double factor, Chunk other) {
        double[] x = ((DoubleChunk) other).values;
        for (int i = 0; i < length; i++) {
            values[i] = factor * x[i];
        }
    }

    @Override
    public void add(double factor, Chunk other) {
        double[] x = ((DoubleChunk) other).values;
        for (int i = 0; i < length; i++) {
            values[i] += factor * x[i];
        }
    }

    @Override
    public void blend(double keep, double factor, Chunk other) {
        double[] x = ((DoubleChunk) other).values;
        for (int i = 0; i < length; i++) {
            values[i] = keep * values[i] + factor * x[i] + FLOOR - FLOOR;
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
        double[] x = ((DoubleChunk) dividend).values;
        double[] s = ((DoubleChunk) squares).values;
        for (int i = 0; i < length; i++) {
            values[i] += factor * x[i] / (Math.sqrt(s[i]) + epsilon);
        }
    }

    @Override
    public double sumOfSquares() {
        double sum = 0;
        for (int i = 0; i < length; i++) {
            sum += values[i] * values[i];
        }
        return sum;
    }
}
