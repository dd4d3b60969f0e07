package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;

/**
 * One reduction on one type, as the steps that algorithms are made of. Not thread-safe.
 *
 * <p>Between ranks a result in progress travels as <i>partials</i>, in a type wide enough that it is rounded only once.
 * Partials go from packet to packet and never into a tensor. The left operand is always the packet that came in.
 */
public final class Reducer {
    private final DataType type;
    private final ReduceOp op;
    private final DataType partialType;
    private final Carrier partialCarrier;
    private final int carriersPerPartial;
    private final Tile left;
    private final Tile right;

    Reducer(DataType type, ReduceOp op) {
        this.type = type;
        this.op = type == DataType.BOOL ? logical(op) : op;
        partialType = partialType(type, op);
        partialCarrier = Carrier.of(partialType.bytes(), partialType.isFloatingPoint());
        boolean wideSum = type == DataType.INT64 && op == ReduceOp.AVERAGE;
        carriersPerPartial = wideSum ? WideSumTile.LONGS_PER_PARTIAL : 1;
        left = wideSum ? new WideSumTile() : tileFor(partialType);
        right = wideSum ? new WideSumTile() : tileFor(partialType);
    }

    private static ReduceOp logical(ReduceOp op) {
        return op == ReduceOp.MIN || op == ReduceOp.PRODUCT ? ReduceOp.MIN : ReduceOp.MAX;
    }

    private static DataType partialType(DataType type, ReduceOp op) {
        if (op == ReduceOp.MIN || op == ReduceOp.MAX || type == DataType.FLOAT64) {
            return type;
        }
        if (type.isFloatingPoint()) {
            return DataType.FLOAT32;
        }
        return op == ReduceOp.AVERAGE ? DataType.INT64 : type;
    }

    private static Tile tileFor(DataType type) {
        return switch (type) {
            case FLOAT16, BFLOAT16, FLOAT32 -> new FloatTile();
            case FLOAT64 -> new DoubleTile();
            case INT64 -> new LongTile();
            case BOOL, INT8, UINT8, INT16, INT32 -> new IntTile();
        };
    }

    /** Returns the size of one element's partial, which is never less than the element's. */
    public int partialBytes() {
        return partialType.bytes() * carriersPerPartial;
    }

    /** Starts a reduction: {@code out = own}. */
    public void begin(Memory own, long index, Packet out, int count) {
        if (partialBytes() == type.bytes()) {
            out.lendOrFill(own, index, count);
            return;
        }
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            left.load(type, own, index + done, run);
            storePartials(out, done, run);
        }
    }

    /** Carries a reduction on: {@code out = in op own}. */
    public void extend(Packet in, Memory own, long index, Packet out, int count) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            accumulate(in, done, own, index + done, run);
            storePartials(out, done, run);
        }
    }

    /** Ends a reduction over {@code ranks} ranks: {@code own = in op own}, and the same elements into {@code out}. */
    public void conclude(Packet in, Memory own, long index, Packet out, int count, int ranks) {
        BufferMemory outElements = out.view(own.carrier());
        int outIndex = out.firstIndex(own.carrier());
        boolean lent = out.lend(own, index, count);
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            accumulate(in, done, own, index + done, run);
            average(ranks, run);
            left.store(type, own, index + done, run);
            if (!lent) {
                left.store(type, outElements, (long) outIndex + done, run);
            }
        }
    }

    /** Joins two reductions: {@code first = first op second}. */
    public void merge(Packet first, Packet second, int count) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            loadPartials(left, first, done, run);
            loadPartials(right, second, done, run);
            left.combine(op, right, run);
            storePartials(first, done, run);
        }
    }

    /** Turns the partials of {@code ranks} ranks into elements, with the same bits on every rank that does so. */
    public void finish(Packet partials, int count, int ranks, Memory result) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            loadPartials(left, partials, done, run);
            average(ranks, run);
            left.canonicalize(run);
            left.store(type, result, done, run);
        }
    }

    private void accumulate(Packet in, int inIndex, Memory own, long ownIndex, int count) {
        loadPartials(left, in, inIndex, count);
        right.load(type, own, ownIndex, count);
        left.combine(op, right, count);
    }

    private void average(int ranks, int count) {
        if (op == ReduceOp.AVERAGE) {
            left.divide(ranks, count);
        }
    }

    private void loadPartials(Tile tile, Packet packet, int index, int count) {
        tile.loadPartials(partialType, packet.view(partialCarrier), partialIndex(packet, index), count);
    }

    private void storePartials(Packet packet, int index, int count) {
        left.storePartials(partialType, packet.view(partialCarrier), partialIndex(packet, index), count);
    }

    private int partialIndex(Packet packet, int index) {
        return packet.firstIndex(partialCarrier) + index * carriersPerPartial;
    }
}
