package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.internal.transport.Tuning;
import java.util.List;
import java.util.stream.Stream;

/**
 * Which algorithm may serve what, and which is the fastest. It looks only at values that all ranks share.
 *
 * <pre>
 * Adasum, users' functions                  their own, in rank order
 * floats in deterministic mode, 3+ ranks    the chain, in rank order
 * reduce, scan                              the chain
 * reduce-scatter, allgather                 the ring
 * allreduce                                 doubling, then halving, then the ring; direct for 3 to 8 ranks of one host;
 *                                           hierarchical if hosts are several and shared
 * broadcast                                 the chain with the ring, and else the tree
 * </pre>
 */
final class Selection {
    /** Moving and adding this much takes about as long as waiting for a peer does. */
    private static final int BYTES_WORTH_A_STEP = 32 * 1024;

    /** So many have control pipes to each other anyway. */
    private static final int MAX_DIRECT_RANKS = 8;

    private Selection() {}

    /** Tells whether ranks may be added in any order. Two have only one sum, whichever comes first. */
    static boolean mayReorder(Team team, ReduceTask task) {
        boolean orderShows = team.isDeterministic() && task.type().isFloatingPoint() && team.size() > 2;
        return team.size() > 1 && task.formula().isElementwise() && !orderShows;
    }

    private static boolean hasHierarchy(Team team) {
        int hosts = team.layout().hosts();
        return hosts > 1 && hosts < team.size();
    }

    private static boolean mayGoDirect(Team team) {
        return team.size() > 2 && team.size() <= MAX_DIRECT_RANKS;
    }

    static List<AlgorithmChoice> worthTrying(Team team) {
        return Stream.of(AlgorithmChoice.values())
                .filter(choice -> switch (choice) {
                    case AUTO -> true;
                    case RING, DOUBLING -> team.size() > 1;
                    case HALVING -> team.size() > 3;
                    case DIRECT -> mayGoDirect(team);
                    case HIERARCHICAL -> hasHierarchy(team);
                })
                .toList();
    }

    /** Returns the algorithm for an allreduce that {@link #mayReorder}, given the size of its partials. */
    static AlgorithmChoice allreduce(Team team, AlgorithmChoice asked, long bytes) {
        if (asked != AlgorithmChoice.AUTO && (asked != AlgorithmChoice.HIERARCHICAL || hasHierarchy(team))) {
            return asked;
        }
        int size = team.size();
        // In shared memory a pipe is quickest when data goes both ways, which in a ring of three or more it does not.
        if (team.layout().hosts() == 1
                && mayGoDirect(team)
                && bytes > BYTES_WORTH_A_STEP / 4
                && (bytes / size < BYTES_WORTH_A_STEP || team.tuning().equals(Tuning.MEMORY))) {
            return AlgorithmChoice.DIRECT;
        }
        // Two ranks of one host save only a hop by doubling, which is quicker than the extra additions.
        if (bytes * Broadcasts.levels(size) <= BYTES_WORTH_A_STEP
                && (size > 2 || team.layout().hosts() > 1)) {
            return AlgorithmChoice.DOUBLING;
        }
        boolean hierarchy = hasHierarchy(team);
        long chunkBytes = bytes / (hierarchy ? team.layout().hosts() : size);
        // Halving sends more than a ring if it has guests, or if ranks of one host each use the network.
        boolean sendsNoMore = Integer.bitCount(size) == 1 && !hierarchy;
        if (size > 3 && chunkBytes < (sendsNoMore ? team.tuning().data().slotBytes() / 4 : BYTES_WORTH_A_STEP)) {
            return AlgorithmChoice.HALVING;
        }
        return hierarchy ? AlgorithmChoice.HIERARCHICAL : AlgorithmChoice.RING;
    }

    /** Tells whether a broadcast of so many packets goes down the tree, and not along the chain. */
    static boolean broadcastsByTree(Team team, AlgorithmChoice asked, long packets) {
        return switch (asked) {
            case RING -> false;
            case DOUBLING, HALVING, DIRECT -> true;
            case AUTO, HIERARCHICAL -> {
                // Times are in packets sent. Through shared memory a hop takes two: one copy in, and one out.
                int hop = team.tuning().equals(Tuning.MEMORY) ? 2 : 1;
                yield packets * Broadcasts.levels(team.size()) < packets + hop * (team.size() - 2L);
            }
        };
    }
}
