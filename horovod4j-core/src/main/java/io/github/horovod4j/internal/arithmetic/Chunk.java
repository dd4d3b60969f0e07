package io.github.horovod4j.internal.arithmetic;

import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;

/**
 * A few elements of a tensor, copied to a plain array. Each operation is one short loop from index zero, which is the
 * shape that the JIT vectorises. Chunks that meet in an operation are of one class and length.
 */
public abstract sealed class Chunk permits FloatChunk, DoubleChunk {
    /** Five chunks fit in a first-level cache. */
    static final int CAPACITY = 1024;

    int length;

    abstract void load(DataType type, Memory memory, long start);

    abstract void store(DataType type, Memory memory, long start);

    /** Sets {@code this = 0}. */
    public abstract void clear();

    /** Sets {@code this = factor * other}. */
    public abstract void set(double factor, Chunk other);

    /** Sets {@code this += factor * other}. */
    public abstract void add(double factor, Chunk other);

    /** Sets {@code this = keep * this + factor * other}, for a running mean that may fade to nothing. */
    public abstract void blend(double keep, double factor, Chunk other);

    /** Sets {@code this *= this}. */
    public abstract void square();

    /** Sets {@code this += factor * dividend / (sqrt(squares) + epsilon)}. */
    public abstract void addOverRoot(double factor, Chunk dividend, Chunk squares, double epsilon);

    /** Takes over each element of {@code rounded} that is not this one's, rounded to a 16-bit type. */
    public void follow(Chunk rounded, DataType type) {
        throw new IllegalArgumentException(type + " is not a 16-bit type.");
    }

    public abstract double sumOfSquares();
}
