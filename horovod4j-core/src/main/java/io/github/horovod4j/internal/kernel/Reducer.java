package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import org.jspecify.annotations.Nullable;

/**
 * One reduction on one type, as the steps that algorithms are made of. Not thread-safe.
 *
 * <p>Between ranks a result in progress travels as <i>partials</i>, in a type wide enough that it is rounded only once.
 * Partials go from packet to packet and never into a tensor. The left operand is always the packet that came in. A rank
 * whose own memory is void contributes the identity.
 */
public final class Reducer {
    private final Reducers shared;
    private final DataType type;
    private final Formula formula;
    private final ReduceOp op;
    private final int ranks;
    private final DataType partialType;
    private final Carrier partialCarrier;
    private final int carriersPerPartial;
    private final Tile left;
    private final Tile right;

    Reducer(Reducers shared, DataType type, Formula formula, int ranks) {
        this.shared = shared;
        this.type = type;
        this.formula = formula;
        this.ranks = ranks;
        op = type == DataType.BOOL ? logical(formula.op()) : formula.op();
        partialType = Types.partialType(type, formula);
        partialCarrier = Types.carrier(partialType);
        boolean wideSum = type == DataType.INT64 && op == ReduceOp.AVERAGE;
        carriersPerPartial = wideSum ? WideSumTile.LONGS_PER_PARTIAL : 1;
        Reducers.Tiles tiles = wideSum ? shared.wideSums() : shared.tiles(partialType);
        left = tiles.left();
        right = tiles.right();
    }

    private static ReduceOp logical(ReduceOp op) {
        return op == ReduceOp.MIN || op == ReduceOp.PRODUCT ? ReduceOp.MIN : ReduceOp.MAX;
    }

    boolean isFor(DataType otherType, Formula otherFormula, int otherRanks) {
        return type == otherType && ranks == otherRanks && formula.equals(otherFormula);
    }

    /** Returns the size of one element's partial, which is never less than the element's. */
    public int partialBytes() {
        return partialType.bytes() * carriersPerPartial;
    }

    /** Starts a reduction: {@code out = own}. */
    public void begin(Memory own, long index, Packet out, int count) {
        if (partialBytes() == type.bytes() && formula.prescale() == 1 && !own.isVoid()) {
            out.lendOrFill(own, index, count);
            return;
        }
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            loadOwn(left, own, index + done, run);
            storePartials(out, done, run);
        }
    }

    /** Carries a reduction on: {@code out = in op own}. */
    public void extend(Packet in, Memory own, long index, Packet out, int count) {
        extend(new Packet[] {in}, own, index, out, count);
    }

    /** Carries several on as one: {@code out = in[0] op in[1] ... op own}. */
    public void extend(Packet[] in, Memory own, long index, Packet out, int count) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            accumulate(in, done, own, index + done, run);
            storePartials(out, done, run);
        }
    }

    /** Ends a reduction that keeps its result to itself: {@code own = in op own}. */
    public void concludeInPlace(Packet in, Memory own, long index, int count) {
        conclude(new Packet[] {in}, own, own, index, null, count, false);
    }

    /**
     * Ends a reduction: {@code result = in[0] ... op own}, and the same elements into {@code out} if there is one.
     *
     * @param canonical whether every NaN must have the same bits, from run to run
     */
    public void conclude(
            Packet[] in, Memory own, Memory result, long index, @Nullable Packet out, int count, boolean canonical) {
        Packet copy = out == null || out.lend(result, index, count) ? null : out;
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            accumulate(in, done, own, index + done, run);
            complete(run, canonical);
            left.store(type, result, index + done, run);
            if (copy != null) {
                left.store(type, copy.view(result.carrier()), (long) copy.firstIndex(result.carrier()) + done, run);
            }
        }
    }

    /** Joins two reductions: {@code first = first op second}. */
    public void merge(Packet first, Packet second, int count) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = loadBoth(first, second, done, count);
            left.combine(op, right, run);
            storePartials(first, done, run);
        }
    }

    /** Turns partials into elements, with the same bits on every rank that does so. */
    public void finish(Packet partials, int count, Memory result, long index) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = Math.min(Tile.CAPACITY, count - done);
            loadPartials(left, partials, done, run);
            complete(run, true);
            left.store(type, result, index + done, run);
        }
    }

    /** Writes the reduction of no ranks at all. */
    public void fillWithIdentity(Memory result, long index, int count) {
        left.load(type, shared.identities(type, op, 0.0), 0, Tile.CAPACITY);
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            left.store(type, result, index + done, Math.min(Tile.CAPACITY, count - done));
        }
    }

    /** For Adasum: adds the dot products of two runs of partials to {@code geometry}. */
    public void measure(Packet first, Packet second, int count, Geometry geometry) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            ((RealTile) left).measure((RealTile) right, loadBoth(first, second, done, count), geometry);
        }
    }

    /** For Adasum: sets {@code first} to the adaptive sum of the two, given the geometry of the whole tensors. */
    public void blend(Packet first, Packet second, int count, Geometry geometry) {
        for (int done = 0; done < count; done += Tile.CAPACITY) {
            int run = loadBoth(first, second, done, count);
            ((RealTile) left).blend(geometry.firstWeight(), (RealTile) right, geometry.secondWeight(), run);
            storePartials(first, done, run);
        }
    }

    private void accumulate(Packet[] in, int inIndex, Memory own, long ownIndex, int count) {
        loadPartials(left, in[0], inIndex, count);
        for (int i = 1; i < in.length; i++) {
            loadPartials(right, in[i], inIndex, count);
            left.combine(op, right, count);
        }
        loadOwn(right, own, ownIndex, count);
        left.combine(op, right, count);
    }

    private void complete(int count, boolean canonical) {
        if (op == ReduceOp.AVERAGE) {
            left.divide(ranks, count);
        }
        if (formula.postscale() != 1) {
            left.scale(formula.postscale(), count);
        }
        if (canonical) {
            left.canonicalize(count);
        }
    }

    private void loadOwn(Tile tile, Memory own, long index, int count) {
        if (own.isVoid()) {
            // Only negative zero leaves every sum as it is.
            tile.load(partialType, shared.identities(partialType, op, -0.0), 0, count);
            return;
        }
        tile.load(type, own, index, count);
        if (formula.prescale() != 1) {
            tile.scale(formula.prescale(), count);
        }
    }

    /** Loads the next tile of each, and returns its length. */
    private int loadBoth(Packet first, Packet second, int index, int count) {
        int run = Math.min(Tile.CAPACITY, count - index);
        loadPartials(left, first, index, run);
        loadPartials(right, second, index, run);
        return run;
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
