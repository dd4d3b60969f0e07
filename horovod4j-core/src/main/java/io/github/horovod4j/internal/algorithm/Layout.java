package io.github.horovod4j.internal.algorithm;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * How a team's ranks lie on hosts, as one of them sees it. The first rank of each host is its <i>leader</i>. The others
 * are a binary tree, which hangs from the leader by one branch, since the leader also has the network to serve.
 */
public final class Layout {
    private final int[] leaders;
    private final int host;
    private final int parent;
    private final int[] children;

    public Layout(int rank, int size, IntUnaryOperator hostOf) {
        Set<Integer> seen = new HashSet<>();
        leaders = IntStream.range(0, size)
                .filter(other -> seen.add(hostOf.applyAsInt(other)))
                .toArray();
        int[] local = IntStream.range(0, size)
                .filter(other -> hostOf.applyAsInt(other) == hostOf.applyAsInt(rank))
                .toArray();
        int place = Arrays.binarySearch(local, rank);
        host = Arrays.binarySearch(leaders, local[0]);
        parent = place == 0 ? Hop.NOBODY : local[place / 2];
        children = IntStream.of(2 * place, 2 * place + 1)
                .filter(child -> child > 0 && child < local.length)
                .map(child -> local[child])
                .toArray();
    }

    int hosts() {
        return leaders.length;
    }

    /** Returns the number of this rank's host, among the team's. */
    int host() {
        return host;
    }

    /** Returns the leader of the host that is {@code steps} further round the ring of hosts. */
    int leaderAfter(int steps) {
        return leaders[Math.floorMod(host + steps, leaders.length)];
    }

    /** Returns the rank above this one in its host's tree, or nobody for the leader. */
    int parent() {
        return parent;
    }

    int[] children() {
        return children;
    }
}
