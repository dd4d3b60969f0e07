package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;

/** Moves runs of elements between packets and memory, and combines them. Not thread-safe. */
final class ElementRuns {
    /** Shorter runs go an element at a time, which costs less than a bulk copy's set-up. */
    private static final int MIN_BULK_ELEMENTS = 8;

    private static final int MAX_HEAP_ELEMENTS = 1 << 20;
    static final int BLOCK_ELEMENTS = 4096;

    private final Reducers reducers = new Reducers();
    private final Packet zeroBlock = Packet.onHeap(BLOCK_ELEMENTS * Long.BYTES);

    /** Returns a new tensor. A small one lies on the heap, where it costs little to make and to free. */
    static Tensor zeros(DataType type, Shape shape) {
        if (shape.elementCount() > MAX_HEAP_ELEMENTS) {
            return Tensor.allocate(type, shape.toArray());
        }
        int count = (int) shape.elementCount();
        return switch (type) {
            case INT32 -> Tensor.wrap(new int[count], shape.toArray());
            case INT64 -> Tensor.wrap(new long[count], shape.toArray());
            case FLOAT32 -> Tensor.wrap(new float[count], shape.toArray());
            default -> Tensor.wrap(new double[count], shape.toArray());
        };
    }

    static void read(Memory source, long index, BufferMemory target, int targetIndex, int count) {
        if (count == 1) {
            target.setBits(targetIndex, source.bits(index));
        } else {
            source.read(index, target, targetIndex, count);
        }
    }

    static void write(Memory target, long index, BufferMemory source, int sourceIndex, int count) {
        if (count == 1) {
            target.setBits(index, source.bits(sourceIndex));
        } else {
            target.write(index, source, sourceIndex, count);
        }
    }

    static LongBinaryOperator onBits(DoubleBinaryOperator function, DataType type) {
        return type == DataType.FLOAT32
                ? (a, b) -> Float.floatToRawIntBits((float) function.applyAsDouble(single(a), single(b)))
                : (a, b) -> Double.doubleToRawLongBits(
                        function.applyAsDouble(Double.longBitsToDouble(a), Double.longBitsToDouble(b)));
    }

    private static float single(long bits) {
        return Float.intBitsToFloat((int) bits);
    }

    /** Combines the runs that lie end to end in {@code values} into {@code target}, in order. */
    void combine(ReduceOp op, Tensor target, long[] starts, int runLength, ByteBuffer values) {
        DataType type = target.dataType();
        Memory memory = Storage.of(target).memory();
        if (runLength >= MIN_BULK_ELEMENTS) {
            Reducer reducer = reducers.get(type, Formula.of(op), 1);
            Packet window = new Packet(values);
            int runBytes = runLength * type.bytes();
            for (int run = 0; run < starts.length; run++) {
                window.moveTo(run * runBytes, runBytes);
                reducer.concludeInPlace(window, memory, starts[run], runLength);
            }
            return;
        }
        BufferMemory pushed = BufferMemory.of(values, memory.carrier());
        int next = 0;
        for (long start : starts) {
            for (long index = start; index < start + runLength; index++) {
                memory.setBits(index, combine(op, type, memory.bits(index), pushed.bits(next++)));
            }
        }
    }

    private static long combine(ReduceOp op, DataType type, long a, long b) {
        return switch (type) {
            // A double holds the sum of two floats closely enough that rounding it gives their sum as floats.
            case FLOAT32 -> Float.floatToRawIntBits((float) combine(op, single(a), single(b)));
            case FLOAT64 ->
                Double.doubleToRawLongBits(combine(op, Double.longBitsToDouble(a), Double.longBitsToDouble(b)));
            default -> op == ReduceOp.SUM ? a + b : op == ReduceOp.MAX ? Math.max(a, b) : Math.min(a, b);
        };
    }

    private static double combine(ReduceOp op, double a, double b) {
        return op == ReduceOp.SUM ? a + b : op == ReduceOp.MAX ? Math.max(a, b) : Math.min(a, b);
    }

    /** Divides a tensor of at most {@link #BLOCK_ELEMENTS}. */
    void divide(Tensor block, int divisor) {
        Memory memory = Storage.of(block).memory();
        reducers.get(block.dataType(), Formula.of(ReduceOp.AVERAGE), divisor)
                .concludeInPlace(zeroBlock, memory, 0, (int) memory.length());
    }

    /** Zeroes a tensor of at most {@link #BLOCK_ELEMENTS}. */
    void clear(Tensor block) {
        zeroBlock.copyTo(Storage.of(block).memory(), 0, (int) block.elementCount());
    }
}
