package io.github.horovod4j.internal.arithmetic;

import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * One pass over floating-point tensors of equal size, a chunk of each at a time. The chunks belong to the thread, so a
 * sweep over a short row costs little, and a thread may have only one sweep under way.
 */
public final class Sweep {
    private static final int MAX_TENSORS = 4;
    private static final ThreadLocal<Chunk[]> FLOATS = chunksOf(FloatChunk::new);
    private static final ThreadLocal<Chunk[]> DOUBLES = chunksOf(DoubleChunk::new);

    private final Tensor[] tensors;
    private final Chunk[] chunks;
    private long start;
    private int length;

    public Sweep(Tensor... tensors) {
        this.tensors = tensors;
        boolean allDouble = true;
        for (Tensor tensor : tensors) {
            if (!tensor.dataType().isFloatingPoint()) {
                throw new IllegalArgumentException("Expected a floating-point tensor, not " + tensor + ".");
            }
            if (tensor.elementCount() != tensors[0].elementCount()) {
                throw new IllegalArgumentException(tensors[0] + " and " + tensor + " differ in size.");
            }
            allDouble &= tensor.dataType() == DataType.FLOAT64;
        }
        chunks = (allDouble ? DOUBLES : FLOATS).get();
    }

    private static ThreadLocal<Chunk[]> chunksOf(Supplier<Chunk> kind) {
        return ThreadLocal.withInitial(
                () -> Stream.generate(kind).limit(MAX_TENSORS).toArray(Chunk[]::new));
    }

    /** Moves to the next elements, and tells whether there are any. */
    public boolean next() {
        start += length;
        length = (int) Math.min(Chunk.CAPACITY, tensors[0].elementCount() - start);
        return length > 0;
    }

    /** Returns a tensor's chunk without reading it. */
    public Chunk blank(int tensor) {
        chunks[tensor].length = length;
        return chunks[tensor];
    }

    public Chunk load(int tensor) {
        Chunk chunk = blank(tensor);
        chunk.load(tensors[tensor].dataType(), Storage.of(tensors[tensor]).memory(), start);
        return chunk;
    }

    public void store(int tensor) {
        chunks[tensor].store(
                tensors[tensor].dataType(), Storage.of(tensors[tensor]).memory(), start);
    }
}
