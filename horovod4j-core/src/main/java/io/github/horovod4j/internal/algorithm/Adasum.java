package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Geometry;
import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ObjIntConsumer;
import java.util.stream.Stream;

/**
 * Adaptive summation over any number of ranks. At level k, a rank that is a multiple of 2^(k+1) combines its value with
 * that of the rank 2^k above, if there is one. Rank 0 ends with the result and streams it to the rest.
 *
 * <p>A combination's weights depend on the two whole tensors, so they take a pass to measure. No rank stores a value in
 * between: each pass streams the inputs up the tree again, blending them with the weights found so far. That costs
 * log P + 1 passes, and buys one packet of scratch and a single rounding.
 */
final class Adasum {
    private final Team team;
    private final Memory input;
    private final Memory output;
    private final Reducer reducer;
    private final int packetElements;
    private final int levels;
    private final Packet value;
    private final List<Geometry> geometries;

    Adasum(Team team, Memory input, Memory output, Reducer reducer) {
        this.team = team;
        this.input = input;
        this.output = output;
        this.reducer = reducer;
        packetElements = team.tuning().data().slotBytes() / reducer.partialBytes();
        levels = Broadcasts.levels(team.size());
        value = team.scratch(team.tuning().data().slotBytes());
        geometries = Stream.generate(Geometry::new).limit(levels).toList();
    }

    Schedule schedule() {
        return Schedule.inTurn(levels + 1L, pass -> {
            Schedule upward = pass((int) pass);
            return pass < levels || team.rank() == 0
                    ? upward
                    : Schedule.of(
                            new Transfer(upward),
                            new Copies(team, output, packetElements)
                                    .pass(team.below(), Range.all(input), team.above()));
        });
    }

    /** Measures the combinations of level {@code top}, or in the last pass delivers the result. */
    private Schedule pass(int top) {
        // A block of ranks with nobody above it has no combination at this level, and sits the pass out.
        int firstOfBlock = team.rank() >> (top + 1) << (top + 1);
        boolean idle = top < levels && firstOfBlock + (1 << top) >= team.size();
        Range all = Range.all(input);
        return Schedule.inTurn(
                idle ? 0 : all.blockCount(packetElements),
                block -> Schedule.inTurn(climb(all.block(block, packetElements), top)));
    }

    private List<Step> climb(Range piece, int top) {
        List<Step> steps = new ArrayList<>();
        steps.add(new Hop(team, Hop.NOBODY, Hop.NOBODY, piece, packetElements, this::loadValue));
        for (int level = 0; level <= top && level < levels; level++) {
            int distance = 1 << level;
            if ((team.rank() & distance) != 0) {
                steps.add(new Hop(team, Hop.NOBODY, team.rank() - distance, piece, packetElements, this::sendValue));
                return steps;
            }
            Geometry geometry = geometries.get(level);
            if (team.rank() + distance < team.size()) {
                steps.add(receive(
                        team.rank() + distance,
                        piece,
                        level == top
                                ? (in, count) -> reducer.measure(value, in, count, geometry)
                                : (in, count) -> reducer.blend(value, in, count, geometry)));
            }
        }
        if (top == levels) {
            steps.add(new Hop(team, Hop.NOBODY, team.above(), piece, packetElements, this::deliver));
        }
        return steps;
    }

    private Hop receive(int from, Range piece, ObjIntConsumer<Packet> use) {
        return new Hop(team, from, Hop.NOBODY, piece, packetElements, (in, index, count, out) -> {
            use.accept(in[0], count);
            return 0;
        });
    }

    private int loadValue(Packet[] in, long index, int count, Packet[] out) {
        reducer.begin(input, index, value, count);
        return 0;
    }

    private int sendValue(Packet[] in, long index, int count, Packet[] out) {
        out[0].fill(value, count * reducer.partialBytes());
        return count * reducer.partialBytes();
    }

    private int deliver(Packet[] in, long index, int count, Packet[] out) {
        reducer.finish(value, count, output, index);
        if (team.size() > 1) {
            reducer.finish(value, count, out[0].view(output.carrier()), out[0].firstIndex(output.carrier()));
        }
        return count * output.carrier().bytes();
    }
}
