package io.github.horovod4j.internal.health;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.controller.ControlPipe;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;

/** What a message has found on its way round ranks that stand still. */
final class Probe {
    static final int MAX_NAMES_PER_RANK = 12;
    private static final int MAX_EDITS_OF_A_TYPO = 2;

    /** The ranks that an operation is pending on, and all those that it needs. */
    private record Pending(BitSet ranks, BitSet members) {}

    final BitSet visited;
    private final Map<String, Pending> pendingByName = new LinkedHashMap<>();

    /** The sum of a hash of what each rank has sent to each peer, less the same of what it has received. */
    private long imbalance;

    /** Pairs of a rank and a peer that has never answered it. Such a peer reads nothing, unless it has called too. */
    private final Set<Long> unanswered = new LinkedHashSet<>();

    Probe(BitSet visited) {
        this.visited = visited;
    }

    static Probe read(WireReader in) {
        Probe probe = new Probe(BitSet.valueOf(in.numbers()));
        probe.imbalance = in.number();
        Arrays.stream(in.numbers()).forEach(probe.unanswered::add);
        for (int left = in.count(); left > 0; left--) {
            probe.pendingByName.put(in.text(), new Pending(BitSet.valueOf(in.numbers()), BitSet.valueOf(in.numbers())));
        }
        return probe;
    }

    WireWriter write() {
        WireWriter out = new WireWriter()
                .numbers(visited.toLongArray())
                .number(imbalance)
                .numbers(unanswered.stream().mapToLong(Long::longValue).toArray())
                .number(pendingByName.size());
        pendingByName.forEach((name, pending) ->
                out.text(name).numbers(pending.ranks.toLongArray()).numbers(pending.members.toLongArray()));
        return out;
    }

    /** Adds one end of a pipe to a rank that has not left. */
    void add(int rank, ControlPipe pipe) {
        if (pipe.isHeard) {
            imbalance += hash(pair(rank, pipe.peer), pipe.sentCount) - hash(pair(pipe.peer, rank), pipe.receivedCount);
        } else {
            unanswered.add(pair(rank, pipe.peer));
        }
    }

    void add(int rank, String name, Ranks members) {
        if (pendingByName.size() < 2 * MAX_NAMES_PER_RANK || pendingByName.containsKey(name)) {
            Pending pending = pendingByName.computeIfAbsent(name, first -> new Pending(new BitSet(), new BitSet()));
            pending.ranks.set(rank);
            Arrays.stream(members.jobRanks()).forEach(pending.members::set);
        }
    }

    private static long pair(long from, int to) {
        return from << Integer.SIZE | to;
    }

    private static long hash(long pair, long count) {
        return new SplittableRandom(new SplittableRandom(pair).nextLong() + count).nextLong();
    }

    /** Tells whether all that was sent to the ranks that it has visited has also been received, or never will be. */
    boolean isNothingInFlight() {
        return imbalance == 0
                && unanswered.stream()
                        .allMatch(pair -> visited.get(pair.intValue() & Integer.MAX_VALUE)
                                && !unanswered.contains(Long.rotateLeft(pair, Integer.SIZE)));
    }

    /** Blames a rank that lacks the operation which lacks the fewest. */
    JobFailedException explain(int finder) {
        String pending = pendingByName.entrySet().stream()
                .map(entry -> Words.operation(entry.getKey()) + " on " + Words.ranks(entry.getValue().ranks))
                .collect(Collectors.joining("; "));
        int culprit = pendingByName.values().stream()
                .map(each -> each.members.stream()
                        .filter(rank -> visited.get(rank) && !each.ranks.get(rank))
                        .toArray())
                .filter(lacking -> lacking.length > 0)
                .min(Comparator.comparingInt(lacking -> lacking.length))
                .map(lacking -> lacking[0])
                .orElse(finder);
        return new JobFailedException(
                culprit,
                "Deadlock: every rank is waiting, and none for the same thing. Pending: " + pending + "." + hint()
                        + " If a thread that has not used the job yet will make the missing call, say so "
                        + "with expectCalls().",
                null);
    }

    private String hint() {
        for (Map.Entry<String, Pending> one : pendingByName.entrySet()) {
            for (Map.Entry<String, Pending> other : pendingByName.entrySet()) {
                int edits = Words.editDistance(
                        one.getKey().toLowerCase(Locale.ROOT), other.getKey().toLowerCase(Locale.ROOT));
                if (!one.getValue().ranks.intersects(other.getValue().ranks)
                        && edits <= Math.min(MAX_EDITS_OF_A_TYPO, one.getKey().length() / 3)) {
                    return " Were " + Words.operation(one.getKey()) + " and " + Words.operation(other.getKey())
                            + " meant to be one name?";
                }
            }
        }
        return "";
    }
}
