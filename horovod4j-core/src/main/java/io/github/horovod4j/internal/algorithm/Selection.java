package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.settings.AlgorithmChoice;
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
 * allreduce                                 ring, doubling, halving, or with hosts to spare the network, hierarchical
 * broadcast                                 the chain with the ring, the tree with doubling and halving
 * </pre>
 */
final class Selection {
    private Selection() {}

    /** Tells whether ranks may be added in any order. Two have only one sum, whichever comes first. */
    static boolean mayReorder(Team team, Reduce task) {
        boolean orderShows = team.isDeterministic() && task.type().isFloatingPoint() && team.size() > 2;
        return team.size() > 1 && task.formula().isElementwise() && !orderShows;
    }

    private static boolean hasHierarchy(Team team) {
        int hosts = team.layout().hosts();
        return hosts > 1 && hosts < team.size();
    }

    static List<AlgorithmChoice> worthTrying(Team team) {
        return Stream.of(AlgorithmChoice.values())
                .filter(choice -> switch (choice) {
                    case AUTO -> true;
                    case RING, DOUBLING -> team.size() > 1;
                    case HALVING -> team.size() > 3;
                    case HIERARCHICAL -> hasHierarchy(team);
                })
                .toList();
    }

    /** Returns the algorithm for an allreduce that {@link #mayReorder}, given the size of its partials. */
    static AlgorithmChoice allreduce(Team team, AlgorithmChoice asked, long bytes) {
        if (asked != AlgorithmChoice.AUTO && (asked != AlgorithmChoice.HIERARCHICAL || hasHierarchy(team))) {
            return asked;
        }
        if (bytes <= team.tuning().inlineBytes()) {
            return AlgorithmChoice.DOUBLING;
        }
        if (team.size() > 3 && bytes / team.size() <= team.tuning().data().slotBytes() / 2) {
            return AlgorithmChoice.HALVING;
        }
        return hasHierarchy(team) ? AlgorithmChoice.HIERARCHICAL : AlgorithmChoice.RING;
    }

    /** Tells whether a broadcast of so many packets goes down the tree, and not along the chain. */
    static boolean broadcastsByTree(Team team, AlgorithmChoice asked, long packets) {
        return switch (asked) {
            case RING -> false;
            case DOUBLING, HALVING -> true;
            // The time of each, in packets sent one after another.
            case AUTO, HIERARCHICAL -> packets * Broadcasts.levels(team.size()) < packets + team.size() - 2;
        };
    }
}
