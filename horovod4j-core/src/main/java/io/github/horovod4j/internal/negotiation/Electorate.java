package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * The voters that one rank counts, and how often each has joined. They are numbered: the rank itself, then its
 * children, which together are its <i>run</i>; then, if it is in the crown, the crown's runs, its own among them.
 *
 * <p>A join ends a voter's <i>round</i>. It abstains from the rest of that round, and its later votes belong to the
 * next, so a rank that has seen all join may go on at once, while others have yet to see it.
 */
final class Electorate {
    static final int SELF = 0;

    /** The rank of a run that joined last, and how many calls it had made in the round. */
    record Joiner(int rank, long calls) {
        static Joiner read(WireReader in) {
            return new Joiner(in.number(Integer.MAX_VALUE), in.number());
        }

        void write(WireWriter out) {
            out.number(rank).number(calls);
        }
    }

    /** Voters from here on are the crown's. */
    final int firstOfCrown;

    /** The voter that stands for this rank's run in the crown, or -1 outside the crown. */
    final int ownRun;

    private final List<Tree.Run> runs = new ArrayList<>();
    private final int[] rounds;

    /** By round, then by voter in order of arrival. */
    private final Map<Integer, Map<Integer, Joiner>> joiners = new HashMap<>();

    Electorate(Tree tree) {
        runs.add(new Tree.Run(tree.rank(), tree.rank() + 1));
        runs.addAll(tree.children());
        firstOfCrown = runs.size();
        runs.addAll(tree.crown());
        ownRun = tree.inCrown() ? voterOf(tree.rank()) : -1;
        rounds = new int[runs.size()];
    }

    int size() {
        return runs.size();
    }

    Tree.Run run(int voter) {
        return runs.get(voter);
    }

    int voterOf(int speaker) {
        int voter = SELF + 1;
        while (runs.get(voter).speaker() != speaker) {
            voter++;
        }
        return voter;
    }

    int roundOf(int voter) {
        return rounds[voter];
    }

    /** Returns one bit for each voter that has not yet ended {@code round}. */
    long working(int round) {
        long working = 0;
        for (int voter = 0; voter < rounds.length; voter++) {
            working |= rounds[voter] <= round ? 1L << voter : 0;
        }
        return working;
    }

    /** Ends a voter's round, and returns which round that was. */
    int join(int voter, Joiner joiner) {
        joiners.computeIfAbsent(rounds[voter], round -> new LinkedHashMap<>()).put(voter, joiner);
        return rounds[voter]++;
    }

    /**
     * Returns the last to join among these voters, once all have. News of two joins can cross on the way, so the rank
     * that made more calls counts as the later, and arrival settles a tie.
     */
    Optional<Joiner> lastToJoin(int round, int fromVoter, int toVoter) {
        List<Joiner> joined = joiners.getOrDefault(round, Map.of()).entrySet().stream()
                .filter(entry -> entry.getKey() >= fromVoter && entry.getKey() < toVoter)
                .map(Map.Entry::getValue)
                .toList();
        return joined.size() < toVoter - fromVoter
                ? Optional.empty()
                : joined.stream().reduce((earlier, later) -> later.calls >= earlier.calls ? later : earlier);
    }

    void forget(int round) {
        joiners.remove(round);
    }

    /** Returns the runs of the voters that are {@code awaited}, leaving out the stand-in for this rank's own. */
    List<Tree.Run> runs(IntPredicate awaited) {
        return IntStream.range(0, size())
                .filter(voter -> voter != ownRun && awaited.test(voter))
                .mapToObj(runs::get)
                .toList();
    }
}
