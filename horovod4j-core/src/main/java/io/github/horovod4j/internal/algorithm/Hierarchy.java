package io.github.horovod4j.internal.algorithm;

import java.util.List;

/**
 * The allreduce that crosses the network once per host. The leaders run a ring, and each speaks in it for a tree of the
 * other ranks of its host. Of H hosts each sends 2S(H-1)/H, however many ranks it has and whichever they are.
 *
 * <p>Nothing waits for a whole block. Partials stream up a tree in the order in which its leader needs them, and
 * results stream down as it gets them. Neither stream waits for the other, so the ring still cannot jam.
 */
final class Hierarchy {
    private Hierarchy() {}

    static Schedule allreduce(Reductions own) {
        Layout layout = own.team().layout();
        Rings ring = Rings.ofLeaders(own.team());
        Reductions reductions = own.speakingFor(layout.children());
        int parent = layout.parent();
        if (parent == Hop.NOBODY) {
            return ring.allreduce(reductions);
        }
        Copies results = reductions.results();
        int hosts = layout.hosts();
        long chunks = ring.blockCount(reductions) * hosts;
        Schedule up = Schedule.stages(
                chunks, i -> List.of(reductions.begin(ring.chunk(reductions, i / hosts, (int) (i % hosts)), parent)));
        // A leader's first result is the chunk that it was the last to add to.
        Schedule down = Schedule.stages(
                chunks,
                i -> List.of(
                        results.receive(parent, ring.chunk(reductions, i / hosts, hosts - 1 + (int) (i % hosts)))));
        return Schedule.of(new Transfer(up), new Transfer(down));
    }
}
