package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Memory;

/** The ways from one rank to all. In both, a rank forwards each packet as it arrives. */
final class Broadcasts {
    private Broadcasts() {}

    /** Streams around the ring. No rank sends more than S bytes, but the first packet takes P-1 hops. */
    static Schedule chain(Team team, Memory input, Copies output, int root) {
        Range all = Range.all(input);
        int to = team.next() == root ? Hop.NOBODY : team.next();
        return Schedule.of(
                team.rank() == root ? output.take(input, 0, all, to) : output.pass(team.previous(), all, to));
    }

    /**
     * Streams down a binomial tree. A packet takes log P hops at most, but the root sends it log P times. Peers are a
     * power of two apart, so whatever the roots, a rank comes to have no more than 2 log P.
     */
    static Schedule tree(Team team, Memory input, Copies output, int root) {
        int size = team.size();
        int place = Math.floorMod(team.rank() - root, size);
        int reach = place == 0 ? size : Math.min(Integer.lowestOneBit(place), size - place);
        // The farthest first, since it has the most ranks beneath it.
        int[] children = new int[levels(reach)];
        for (int i = 0; i < children.length; i++) {
            children[i] = (team.rank() + (1 << (children.length - 1 - i))) % size;
        }
        Copies copies = output.branchingTo(children);
        Range all = Range.all(input);
        return Schedule.of(
                place == 0
                        ? copies.take(input, 0, all, Hop.NOBODY)
                        : copies.receive(Math.floorMod(team.rank() - Integer.lowestOneBit(place), size), all));
    }

    /** Returns the height of a binomial tree of so many ranks. */
    static int levels(int ranks) {
        return Integer.SIZE - Integer.numberOfLeadingZeros(ranks - 1);
    }
}
