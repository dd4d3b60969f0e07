package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import java.util.ArrayList;
import java.util.List;

/**
 * Allreduce by recursive doubling: in each dimension of a {@link Cube}, partners swap all their partials and merge
 * them. It takes the fewest steps, log P, but a rank sends and adds S bytes in each.
 *
 * <p>Every rank concludes every element. They get the same bits because each operation gives the same for its operands
 * in either order, but for the choice of NaN, which is made canonical.
 *
 * <p>It runs a packet at a time, and a rank sends before it waits, so no pipe fills. What it sends is never lent: the
 * result may come before the tensor has left.
 */
final class Doubling {
    private final Cube cube;
    private final Reductions reductions;
    private final Reducer reducer;
    private final Packet partials;

    private Doubling(Cube cube, Reductions reductions) {
        this.cube = cube;
        this.reductions = reductions;
        reducer = reductions.reducer();
        partials = reductions.team().scratch(reductions.packetElements() * reducer.partialBytes());
    }

    static Schedule allreduce(Reductions reductions) {
        Cube cube = new Cube(reductions.team());
        if (cube.isGuest()) {
            return cube.visit(reductions);
        }
        Doubling doubling = new Doubling(cube, reductions);
        Range all = reductions.all();
        int blockElements = reductions.packetElements();
        return Schedule.inTurn(all.blockCount(blockElements), block -> doubling.run(all.block(block, blockElements)));
    }

    private Schedule run(Range block) {
        List<Step> steps = new ArrayList<>();
        steps.add(reductions.hop(cube.guest(), block, Hop.NOBODY, this::start));
        for (int dimension = 0; dimension < cube.dimensions(); dimension++) {
            steps.add(reductions.hop(Hop.NOBODY, block, cube.partner(dimension), this::send));
            steps.add(reductions.hop(cube.partner(dimension), block, Hop.NOBODY, this::merge));
        }
        steps.add(reductions.hop(Hop.NOBODY, block, cube.guest(), this::finish));
        return Schedule.inTurn(steps);
    }

    private int start(Packet[] in, long index, int count, Packet[] out) {
        if (in.length == 0) {
            reducer.begin(reductions.input(), index, partials, count);
        } else {
            reducer.extend(in, reductions.input(), index, partials, count);
        }
        return 0;
    }

    private int send(Packet[] in, long index, int count, Packet[] out) {
        out[0].fill(partials, count * reducer.partialBytes());
        return count * reducer.partialBytes();
    }

    private int merge(Packet[] in, long index, int count, Packet[] out) {
        reducer.merge(partials, in[0], count);
        return 0;
    }

    private int finish(Packet[] in, long index, int count, Packet[] out) {
        Memory output = reductions.output();
        reducer.finish(partials, count, output, index);
        for (Packet packet : out) {
            reducer.finish(partials, count, packet.view(output.carrier()), packet.firstIndex(output.carrier()));
        }
        return count * output.carrier().bytes();
    }
}
