package io.github.horovod4j.internal.plan;

import static io.github.horovod4j.internal.exec.Step.Buffer.OUTPUT;
import static io.github.horovod4j.internal.plan.PlanBuilder.peers;
import static io.github.horovod4j.internal.plan.Topology.NOBODY;

import io.github.horovod4j.internal.exec.Step;
import io.github.horovod4j.internal.exec.Step.Primitive;
import java.util.function.Consumer;

/**
 * The allreduces of log P steps, on ranks that stand at the corners of a hypercube. That has a power of two, so the
 * first ranks stand in pairs, as many as it takes. The second of a pair is an <i>extra</i> rank: it gives its elements
 * to the first, and is given the result. Near ranks, which are the likeliest to share a host, are partners in the low
 * dimensions.
 */
final class Hypercube {
    private final PlanBuilder plan;
    private final int dimensions;
    private final int pairs;
    private final int corner;

    /** The extra rank that this one stands for, or nobody. */
    private final int extra;

    private Hypercube(PlanBuilder plan) {
        this.plan = plan;
        int rank = plan.topology.rank();
        dimensions = Integer.numberOfTrailingZeros(Integer.highestOneBit(plan.topology.size()));
        pairs = plan.topology.size() - (1 << dimensions);
        corner = rank < 2 * pairs ? rank / 2 : rank - pairs;
        extra = rank < 2 * pairs ? rank + 1 : NOBODY;
    }

    private void forEachBlock(int blockElements, Consumer<Range> allreduce) {
        int rank = plan.topology.rank();
        if (rank < 2 * pairs && rank % 2 == 1) {
            // Blocks are whole packets, so an extra rank need not know where they end.
            plan.phase(
                    plan.reduceSend(peers(NOBODY), plan.all, rank - 1), plan.recvCopySend(rank - 1, OUTPUT, plan.all));
        } else {
            plan.all.blocks(blockElements).forEach(allreduce);
        }
    }

    private int partner(int dimension) {
        int other = corner ^ (1 << dimension);
        return other + Math.min(other, pairs);
    }

    /**
     * Recursive doubling: in each dimension partners swap all their partials and add them. It takes the fewest steps,
     * but a rank sends and adds S bytes in each.
     *
     * <p>Every rank finishes every element. They get the same bits because each operation gives the same for its
     * operands in either order, but for the choice of NaN, which is made canonical. A block is one packet, and a rank
     * sends before it waits, so no pipe fills.
     */
    static void doubling(PlanBuilder plan) {
        Hypercube cube = new Hypercube(plan);
        cube.forEachBlock(plan.key.packetElements(), block -> {
            plan.phase(plan.onScratch(Primitive.LOAD_SCRATCH, cube.extra, block, block, NOBODY));
            for (int dimension = 0; dimension < cube.dimensions; dimension++) {
                plan.phase(plan.onScratch(Primitive.SEND_SCRATCH, NOBODY, block, block, cube.partner(dimension)));
                plan.phase(
                        plan.onScratch(Primitive.RECV_REDUCE_SCRATCH, cube.partner(dimension), block, block, NOBODY));
            }
            plan.phase(plan.onScratch(Primitive.COPY_SEND_SCRATCH, NOBODY, block, block, cube.extra));
        });
    }

    /**
     * Halving and doubling: in each dimension partners split what they answer for, and each sends the other's half.
     * When a chunk can be split no further its one rank finishes it, and the results retrace the way. A rank sends as
     * little as in a ring, in 2 log P steps.
     *
     * <p>Between steps the partials of other ranks are held in scratch. A rank's own elements are added last, as the
     * partials leave or are finished. Sending and receiving go on side by side, so a full pipe holds up neither.
     */
    static void halving(PlanBuilder plan) {
        // The first half that is sent just fills a pipe.
        int blockElements = 2 * plan.topology.tuning().data().slots() * plan.key.packetElements();
        plan.readsBack(blockElements);
        Hypercube cube = new Hypercube(plan);
        cube.forEachBlock(blockElements, block -> {
            boolean hasExtra = cube.extra != NOBODY;
            if (hasExtra) {
                plan.phase(plan.onScratch(Primitive.RECV_SCRATCH, cube.extra, block, block, NOBODY));
            }
            cube.halve(block, block, 0, hasExtra);
            plan.phase(plan.send(OUTPUT, block, cube.extra));
        });
    }

    /** @param isHeld whether the scratch has partials for the chunk */
    private void halve(Range block, Range chunk, int dimension, boolean isHeld) {
        int partner = partner(dimension);
        int side = (corner >> dimension) & 1;
        Range kept = chunk.part(side, 2);
        Range given = chunk.part(1 - side, 2);
        Step give = isHeld
                ? plan.onScratch(Primitive.REDUCE_SEND_SCRATCH, NOBODY, block, given, partner)
                : plan.reduceSend(peers(NOBODY), given, partner);
        if (dimension < dimensions - 1) {
            Primitive hold = isHeld ? Primitive.RECV_REDUCE_SCRATCH : Primitive.RECV_SCRATCH;
            plan.phase(give, plan.onScratch(hold, partner, block, kept, NOBODY));
            halve(block, kept, dimension + 1, true);
        } else if (isHeld) {
            plan.phase(give, plan.onScratch(Primitive.RECV_REDUCE_COPY_SCRATCH, partner, block, kept, NOBODY));
        } else {
            plan.phase(give, plan.reduceCopySend(peers(partner), kept));
        }
        plan.phase(plan.send(OUTPUT, kept, partner), plan.recvCopySend(partner, OUTPUT, given));
    }
}
