package io.github.horovod4j.internal.plan;

import static io.github.horovod4j.internal.exec.Step.Buffer.INPUT;
import static io.github.horovod4j.internal.exec.Step.Buffer.OUTPUT;
import static io.github.horovod4j.internal.plan.PlanBuilder.peers;
import static io.github.horovod4j.internal.plan.Topology.NOBODY;

import io.github.horovod4j.internal.exec.CustomReduction;
import io.github.horovod4j.internal.exec.Step.Buffer;
import io.github.horovod4j.internal.exec.Step.Primitive;

/**
 * The algorithms that stream along the ranks in order, so that a reduction has the bits of a serial loop. Partials go
 * up from rank 0 while results come back down on the other direction of the same pipes. A rank sends at most 2S bytes
 * and has two peers, but the first result takes 2(P-1) hops.
 */
final class Chain {
    private Chain() {}

    /** Results come back as far as the root. */
    static void reduce(PlanBuilder plan) {
        int rank = plan.topology.rank();
        int below = plan.topology.below();
        int above = plan.topology.above();
        int[] returnTo = peers(rank > plan.key.root() ? below : NOBODY);
        if (plan.topology.size() == 1) {
            // That still scales them.
            for (Range block : plan.all.blocks(plan.key.packetElements())) {
                plan.phase(plan.onScratch(Primitive.LOAD_SCRATCH, NOBODY, block, block, NOBODY));
                plan.phase(plan.onScratch(Primitive.COPY_SEND_SCRATCH, NOBODY, block, block, NOBODY));
            }
        } else if (above == NOBODY) {
            plan.phase(plan.reduceCopySend(peers(below), plan.all, returnTo));
        } else {
            plan.phase(
                    plan.reduceSend(peers(below), plan.all, above),
                    plan.recvCopySend(above, OUTPUT, rank < plan.key.root() ? Range.EMPTY : plan.all, returnTo));
        }
    }

    /** All ranks below the root have joined. */
    static void exclusiveScan(PlanBuilder plan) {
        Topology topology = plan.topology;
        if (topology.rank() >= plan.key.root()) {
            int from = topology.rank() == plan.key.root() ? NOBODY : topology.below();
            plan.phase(plan.step(Primitive.SCAN, peers(from), plan.all, peers(topology.above()), 0, 0));
        }
    }

    /** Streams around the ring. No rank sends more than S bytes, but the first packet takes P-1 hops. */
    static void broadcast(PlanBuilder plan) {
        Topology topology = plan.topology;
        int[] to = peers(topology.after(1) == plan.key.root() ? NOBODY : topology.after(1));
        plan.phase(
                topology.rank() == plan.key.root()
                        ? plan.copySend(INPUT, 0, OUTPUT, plan.all, to)
                        : plan.recvCopySend(topology.after(-1), OUTPUT, plan.all, to));
    }

    /** One block at a time goes up the ranks with its status, and comes back as the result. */
    static void reduceByFunction(PlanBuilder plan) {
        int below = plan.topology.below();
        int above = plan.topology.above();
        Range status = new Range(0, CustomReduction.STATUS_LENGTH);
        for (Range block : plan.all.blocks(plan.key.blockElements())) {
            Range value = new Range(0, block.length());
            plan.phase(plan.recvCopySend(below, Buffer.STATUS, status));
            plan.phase(plan.recvCopySend(below, Buffer.ACCUMULATED, value));
            plan.phase(plan.copySend(INPUT, -block.start(), Buffer.OPERAND, value));
            plan.phase(plan.step(Primitive.CUSTOM_COMBINE, peers(NOBODY), value, peers(NOBODY), 0, 0));
            plan.phase(plan.send(Buffer.STATUS, status, above));
            plan.phase(plan.send(Buffer.ACCUMULATED, value, above));
            plan.phase(plan.recvCopySend(above, Buffer.STATUS, status, peers(below)));
            plan.phase(plan.recvCopySend(above, Buffer.ACCUMULATED, value, peers(below)));
            plan.phase(plan.copySend(Buffer.ACCUMULATED, block.start(), OUTPUT, block));
            plan.phase(plan.step(Primitive.CUSTOM_END_BLOCK, peers(NOBODY), value, peers(NOBODY), 0, 0));
        }
    }
}
