package io.github.horovod4j.internal.op;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;

/**
 * Allocates the tensors that calls return, most of which are soon dropped. The heap frees those at the least cost, so
 * they go there while that leaves half of it to the program.
 */
public final class Results {
    private static final Runtime JVM = Runtime.getRuntime();
    private static final long HEAP_BYTES = JVM.maxMemory();
    private static final long MAX_ON_HEAP_BYTES = Math.min(HEAP_BYTES / 8, 1 << 30);

    /** Off the heap, a tensor's bookkeeping would take about as much of it. */
    private static final int TINY_BYTES = 256;

    private Results() {}

    public static Tensor allocate(DataType type, Shape shape) {
        long bytes = shape.elementCount() * type.bytes();
        boolean fits = bytes <= TINY_BYTES
                || (bytes <= MAX_ON_HEAP_BYTES && JVM.totalMemory() - JVM.freeMemory() + bytes <= HEAP_BYTES / 2);
        return fits
                ? Tensor.wrap(ByteBuffer.allocate((int) bytes).order(Packet.ORDER), type, shape.toArray())
                : Tensor.allocate(type, shape.toArray());
    }
}
