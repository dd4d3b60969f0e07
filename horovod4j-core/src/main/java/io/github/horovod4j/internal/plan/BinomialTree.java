package io.github.horovod4j.internal.plan;

import static io.github.horovod4j.internal.exec.Step.Buffer.INPUT;
import static io.github.horovod4j.internal.exec.Step.Buffer.OUTPUT;
import static io.github.horovod4j.internal.plan.PlanBuilder.peers;
import static io.github.horovod4j.internal.plan.Topology.NOBODY;

import io.github.horovod4j.internal.exec.Step.Primitive;
import java.util.Arrays;

/** The algorithms on a binomial tree, whose neighbours are a power of two apart. */
final class BinomialTree {
    private BinomialTree() {}

    /** Returns the height of a tree of so many ranks. */
    static int levels(int ranks) {
        return Integer.SIZE - Integer.numberOfLeadingZeros(ranks - 1);
    }

    /**
     * A packet takes log P hops at most, but the root sends it log P times. Whatever the roots, a rank comes to have no
     * more than 2 log P peers.
     */
    static void broadcast(PlanBuilder plan) {
        Topology topology = plan.topology;
        int place = topology.after(-plan.key.root());
        int reach = place == 0 ? topology.size() : Math.min(Integer.lowestOneBit(place), topology.size() - place);
        // The farthest first, since it has the most ranks beneath it.
        int[] children = new int[levels(reach)];
        Arrays.setAll(children, i -> topology.after(1 << (children.length - 1 - i)));
        plan.phase(
                place == 0
                        ? plan.copySend(INPUT, 0, OUTPUT, plan.all, children)
                        : plan.recvCopySend(topology.after(-Integer.lowestOneBit(place)), OUTPUT, plan.all, children));
    }

    /**
     * Adaptive summation over any number of ranks. At level k, a rank that is a multiple of 2^(k+1) combines its value
     * with that of the rank 2^k above, if there is one. Rank 0 ends with the result and streams it along the chain.
     *
     * <p>A combination's weights depend on the two whole tensors, so they take a pass to measure. No rank stores a
     * value in between: each pass streams the inputs up the tree again, combining them with the weights found so far.
     * That costs log P + 1 passes, and buys one packet of scratch and a single rounding.
     */
    static void adasum(PlanBuilder plan) {
        Topology topology = plan.topology;
        int levels = levels(topology.size());
        for (int top = 0; top <= levels; top++) {
            // A subtree with nobody above it has no combination at this level, and sits the pass out.
            int firstOfSubtree = topology.rank() >> (top + 1) << (top + 1);
            if (top == levels || firstOfSubtree + (1 << top) < topology.size()) {
                for (Range block : plan.all.blocks(plan.key.packetElements())) {
                    climb(plan, block, top, levels);
                }
            }
        }
        if (topology.rank() > 0) {
            plan.newChannel();
            plan.phase(plan.recvCopySend(topology.below(), OUTPUT, plan.all, peers(topology.above())));
        }
    }

    /** Measures the combinations of level {@code top}, or in the last pass delivers the result. */
    private static void climb(PlanBuilder plan, Range block, int top, int levels) {
        int rank = plan.topology.rank();
        plan.phase(plan.onScratch(Primitive.LOAD_SCRATCH, NOBODY, block, block, NOBODY));
        for (int level = 0; level <= top && level < levels; level++) {
            int distance = 1 << level;
            if ((rank & distance) != 0) {
                plan.phase(plan.onScratch(Primitive.SEND_SCRATCH, NOBODY, block, block, rank - distance));
                return;
            }
            if (rank + distance < plan.topology.size()) {
                Primitive primitive = level == top ? Primitive.ADASUM_MEASURE : Primitive.ADASUM_COMBINE;
                plan.phase(plan.step(primitive, peers(rank + distance), block, peers(NOBODY), block.start(), level));
            }
        }
        if (top == levels) {
            plan.phase(plan.onScratch(Primitive.COPY_SEND_SCRATCH, NOBODY, block, block, plan.topology.above()));
        }
    }
}
