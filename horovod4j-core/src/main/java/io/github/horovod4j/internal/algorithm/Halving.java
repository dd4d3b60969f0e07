package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import java.util.ArrayList;
import java.util.List;

/**
 * Allreduce of one block by halving and doubling. In each dimension of a {@link Cube}, partners split what they answer
 * for, and each sends the other's half. When a share can be split no further its one rank concludes it, and the results
 * retrace the way. A rank sends as little as in a ring, in 2 log P steps.
 *
 * <p>Between steps the partials of other ranks are held in scratch. A rank's own elements are added last, as the
 * partials leave or are concluded. Sending and receiving go on side by side, so a full pipe holds up neither.
 */
final class Halving {
    private final Cube cube;
    private final Reductions reductions;
    private final Reducer reducer;
    private final Range block;
    private final Packet scratch;

    /** Whether the scratch holds partials for this rank's share, once the stages made so far have run. */
    private boolean holding;

    private Halving(Cube cube, Reductions reductions, Range block) {
        this.cube = cube;
        this.reductions = reductions;
        this.block = block;
        reducer = reductions.reducer();
        scratch = reductions.team().scratch((int) block.length() * reducer.partialBytes());
    }

    static Schedule allreduce(Reductions reductions) {
        Cube cube = new Cube(reductions.team());
        if (cube.isGuest()) {
            return cube.visit(reductions);
        }
        // The first half that is sent just fills a pipe.
        int blockElements = 2 * reductions.team().tuning().data().slots() * reductions.packetElements();
        Range all = reductions.all();
        return Schedule.inTurn(all.blockCount(blockElements), index -> {
            Range block = all.block(index, blockElements);
            return new Halving(cube, withReadableOutput(reductions, block), block).schedule();
        });
    }

    /** Results are sent on from the output, so a rank that has joined needs somewhere to keep a block of them. */
    private static Reductions withReadableOutput(Reductions reductions, Range block) {
        if (!reductions.output().isVoid()) {
            return reductions;
        }
        Carrier carrier = reductions.output().carrier();
        Memory kept = Packet.onHeap((int) block.length() * carrier.bytes()).view(carrier);
        return reductions.into(Memory.chain(List.of(Memory.voidOf(carrier, block.start()), kept)));
    }

    private Schedule schedule() {
        Copies results = reductions.results();
        List<List<Step>> inward = new ArrayList<>();
        List<List<Step>> outward = new ArrayList<>();
        if (cube.guest() != Hop.NOBODY) {
            inward.add(List.of(hold(cube.guest(), block)));
            outward.add(List.of(results.send(block, cube.guest())));
        }
        Range share = block;
        for (int dimension = 0; dimension < cube.dimensions(); dimension++) {
            int partner = cube.partner(dimension);
            Range given = share.part(1 - cube.side(dimension), 2);
            share = share.part(cube.side(dimension), 2);
            boolean last = dimension == cube.dimensions() - 1;
            inward.add(List.of(give(given, partner), last ? conclude(partner, share) : hold(partner, share)));
            outward.add(0, List.of(results.send(share, partner), results.receive(partner, given)));
        }
        inward.addAll(outward);
        return Schedule.stages(inward.size(), stage -> inward.get((int) stage));
    }

    private Hop hold(int from, Range range) {
        boolean first = !holding;
        holding = true;
        return reductions.hop(from, range, Hop.NOBODY, (in, index, count, out) -> {
            if (first) {
                held(index, count).fill(in[0], count * reducer.partialBytes());
            } else {
                reducer.merge(held(index, count), in[0], count);
            }
            return 0;
        });
    }

    private Hop give(Range range, int to) {
        if (!holding) {
            return reductions.begin(range, to);
        }
        return reductions.hop(Hop.NOBODY, range, to, (in, index, count, out) -> {
            reducer.extend(held(index, count), reductions.input(), index, out[0], count);
            return count * reducer.partialBytes();
        });
    }

    private Hop conclude(int from, Range range) {
        if (!holding) {
            return reductions.conclude(from, range, Hop.NOBODY);
        }
        return reductions.hop(from, range, Hop.NOBODY, (in, index, count, out) -> {
            Packet partials = held(index, count);
            reducer.merge(partials, in[0], count);
            boolean canonical = reductions.team().isDeterministic();
            reducer.conclude(
                    new Packet[] {partials}, reductions.input(), reductions.output(), index, null, count, canonical);
            return 0;
        });
    }

    private Packet held(long index, int count) {
        return scratch.moveTo((int) (index - block.start()) * reducer.partialBytes(), count * reducer.partialBytes());
    }
}
