package io.github.horovod4j.internal.algorithm;

import java.util.HashSet;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** How a team's ranks lie on hosts, as one of them sees it. The first rank of each host is its <i>leader</i>. */
public final class Layout {
    private final int[] leaders;
    private final int[] neighbours;

    public Layout(int rank, int size, IntUnaryOperator hostOf) {
        Set<Integer> seen = new HashSet<>();
        leaders = IntStream.range(0, size)
                .filter(other -> seen.add(hostOf.applyAsInt(other)))
                .toArray();
        neighbours = IntStream.range(0, size)
                .filter(other -> hostOf.applyAsInt(other) == hostOf.applyAsInt(rank))
                .toArray();
    }

    int hosts() {
        return leaders.length;
    }

    int leader(int host) {
        return leaders[host];
    }

    /** Returns how many ranks are on this rank's host. */
    int localSize() {
        return neighbours.length;
    }
}
