package io.github.horovod4j.internal.plan;

import io.github.horovod4j.internal.transport.Tuning;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * A process set's ranks as an algorithm sees them: numbered from 0, and lying on hosts. The first rank of each host is
 * its <i>leader</i>. The others are a binary tree, which hangs from the leader by one branch, since the leader also has
 * the network to serve.
 *
 * @param deterministic whether sums must have the bits of a serial loop over the ranks
 * @param host the index of this rank's host among the {@code leaders}
 * @param parent the rank above this one in its host's tree, or nobody for the leader
 */
@SuppressWarnings("ArrayRecordComponent")
public record Topology(
        int rank, int size, Tuning tuning, boolean deterministic, int[] leaders, int host, int parent, int[] children) {
    /** In place of a peer: a step starts or ends here. */
    static final int NOBODY = -1;

    public static Topology of(int rank, int size, IntUnaryOperator hostOf, Tuning tuning, boolean deterministic) {
        Set<Integer> seen = new HashSet<>();
        int[] leaders = IntStream.range(0, size)
                .filter(other -> seen.add(hostOf.applyAsInt(other)))
                .toArray();
        int[] local = IntStream.range(0, size)
                .filter(other -> hostOf.applyAsInt(other) == hostOf.applyAsInt(rank))
                .toArray();
        int place = Arrays.binarySearch(local, rank);
        int[] children = IntStream.of(2 * place, 2 * place + 1)
                .filter(child -> child > 0 && child < local.length)
                .map(child -> local[child])
                .toArray();
        int parent = place == 0 ? NOBODY : local[place / 2];
        return new Topology(
                rank, size, tuning, deterministic, leaders, Arrays.binarySearch(leaders, local[0]), parent, children);
    }

    int hostCount() {
        return leaders.length;
    }

    /** Returns the rank before this one, or nobody at the start. */
    int below() {
        return rank == 0 ? NOBODY : rank - 1;
    }

    /** Returns the rank after this one, or nobody at the end. */
    int above() {
        return rank == size - 1 ? NOBODY : rank + 1;
    }

    /** Returns the rank so many places further round the ring. */
    int after(int places) {
        return Math.floorMod(rank + places, size);
    }
}
