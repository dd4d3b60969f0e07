package io.github.horovod4j.internal.health;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.controller.ControlPipe;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What a message has found on its way round ranks that stand still. The first lap counts messages and gathers the names
 * of some pending calls. The second has each rank say which of those it has made.
 */
final class Probe {
    private static final int MAX_NAMES = 12;
    private static final int MAX_EDITS_OF_A_TYPO = 2;

    private record Name(int processSetId, String text) {
        static Name of(Completion call) {
            return new Name(call instanceof Request request ? request.target.processSetId() : 0, call.name());
        }

        String describe() {
            return Words.operation(text) + (processSetId == 0 ? "" : " of process set number " + processSetId);
        }

        boolean isTypoOf(Name other) {
            int edits = Words.editDistance(text.toLowerCase(Locale.ROOT), other.text.toLowerCase(Locale.ROOT));
            return processSetId == other.processSetId
                    && !Words.isOwnName(text)
                    && edits <= Math.min(MAX_EDITS_OF_A_TYPO, text.length() / 3);
        }
    }

    /** The ranks that a call is pending on, and all those that it needs. */
    private record Pending(BitSet ranks, BitSet members) {}

    private record Route(int from, int to) {
        long hashOf(long count) {
            return new SplittableRandom(new SplittableRandom((long) from << Integer.SIZE | to).nextLong() + count)
                    .nextLong();
        }
    }

    final BitSet visited;
    boolean isOnSecondLap;
    private final Map<Name, Pending> pendingByName = new LinkedHashMap<>();

    /** The sum of a hash of what each rank has sent to each peer, less the same of what it has received. */
    private long imbalance;

    /** To peers that have never answered. Such a peer reads nothing, unless it has called too. */
    private final Set<Route> unanswered = new LinkedHashSet<>();

    Probe(BitSet visited) {
        this.visited = visited;
    }

    static Probe read(WireReader in, int size) {
        Probe probe = new Probe(readRanks(in, size));
        probe.isOnSecondLap = in.flag();
        probe.imbalance = in.number();
        for (int left = in.count(); left > 0; left--) {
            probe.unanswered.add(new Route(in.number(size - 1), in.number(size - 1)));
        }
        for (int left = in.count(); left > 0; left--) {
            probe.pendingByName.put(
                    new Name(in.number(Integer.MAX_VALUE), in.text()),
                    new Pending(readRanks(in, size), readRanks(in, size)));
        }
        return probe;
    }

    private static BitSet readRanks(WireReader in, int size) {
        return BitSet.valueOf(in.numbers()).get(0, size);
    }

    WireWriter write() {
        WireWriter out = new WireWriter().numbers(visited.toLongArray()).flag(isOnSecondLap);
        out.number(imbalance).number(unanswered.size());
        unanswered.forEach(route -> out.number(route.from).number(route.to));
        out.number(pendingByName.size());
        pendingByName.forEach((name, pending) -> out.number(name.processSetId)
                .text(name.text)
                .numbers(pending.ranks.toLongArray())
                .numbers(pending.members.toLongArray()));
        return out;
    }

    /** Adds one end of a pipe to a rank that has not left. */
    void add(int rank, ControlPipe pipe) {
        Route out = new Route(rank, pipe.peer);
        if (pipe.isHeard) {
            imbalance += out.hashOf(pipe.sentCount) - new Route(pipe.peer, rank).hashOf(pipe.receivedCount);
        } else {
            unanswered.add(out);
        }
    }

    /** Adds a call's name, if there is room. Those that a thread waits for get more. */
    void add(Completion call, boolean isAwaited, Ranks all) {
        if (pendingByName.size() < (isAwaited ? 2 : 1) * MAX_NAMES) {
            BitSet members = new BitSet();
            Arrays.stream((call instanceof Request request ? request.target.ranks() : all).jobRanks())
                    .forEach(members::set);
            pendingByName.putIfAbsent(Name.of(call), new Pending(new BitSet(), members));
        }
    }

    void mark(Completion call, int rank) {
        Optional.ofNullable(pendingByName.get(Name.of(call))).ifPresent(pending -> pending.ranks.set(rank));
    }

    /**
     * Tells whether all that was sent to the ranks that it has visited has also been received, or never will be.
     *
     * @param pipesEnd whether a pipe to a rank that has left will tell, once all that was on its way has come
     */
    boolean isNothingInFlight(boolean pipesEnd) {
        return imbalance == 0
                && unanswered.stream()
                        .allMatch(route -> visited.get(route.to)
                                ? !unanswered.contains(new Route(route.to, route.from))
                                : !pipesEnd);
    }

    /** Blames a rank that is needed and has left, or else one that lacks the call which lacks the fewest. */
    JobFailedException explain(int finder) {
        String pending = pendingByName.entrySet().stream()
                .map(entry -> entry.getKey().describe() + " on " + Words.ranks(entry.getValue().ranks))
                .collect(Collectors.joining("; "));
        List<int[]> lacking = pendingByName.values().stream()
                .map(each -> each.members.stream()
                        .filter(rank -> !each.ranks.get(rank))
                        .toArray())
                .sorted(Comparator.comparingInt(ranks -> ranks.length))
                .toList();
        int culprit = IntStream.concat(
                        lacking.stream().flatMapToInt(Arrays::stream).filter(rank -> !visited.get(rank)),
                        lacking.stream().flatMapToInt(Arrays::stream))
                .findFirst()
                .orElse(finder);
        return new JobFailedException(
                culprit,
                "Deadlock: every rank is waiting, and none for the same thing. Pending: " + pending + "." + hint()
                        + (visited.get(culprit)
                                ? " If a thread that has not used the job yet will make the missing call, say so "
                                        + "with expectCalls()."
                                : " Rank " + culprit + " has left the job."),
                null);
    }

    private String hint() {
        for (Map.Entry<Name, Pending> one : pendingByName.entrySet()) {
            for (Map.Entry<Name, Pending> other : pendingByName.entrySet()) {
                if (!one.getValue().ranks.intersects(other.getValue().ranks)
                        && one.getKey().isTypoOf(other.getKey())) {
                    return " Were " + one.getKey().describe() + " and "
                            + other.getKey().describe() + " meant to be one name?";
                }
            }
        }
        return "";
    }
}
