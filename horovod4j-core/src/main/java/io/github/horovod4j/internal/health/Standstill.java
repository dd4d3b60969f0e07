package io.github.horovod4j.internal.health;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A span of time in which nothing could happen on some ranks. It is a fact about the past, and is never taken back.
 *
 * @param blocked whether any thread was waiting, as opposed to all having ended
 * @param ranksByName some of the operations that were pending, and where
 */
record Standstill(long fromNanos, long toNanos, boolean blocked, Map<String, BitSet> ranksByName) {
    static final int MAX_NAMES = 12;

    private static final int MAX_EDITS_OF_A_TYPO = 2;

    /** Ranks have different clocks, so times travel as ages. */
    static Standstill read(WireReader in, long nowNanos) {
        long fromNanos = nowNanos - in.number();
        long toNanos = nowNanos - in.number();
        boolean blocked = in.flag();
        Map<String, BitSet> ranksByName = new LinkedHashMap<>();
        for (int left = in.count(); left > 0; left--) {
            ranksByName.put(in.text(), BitSet.valueOf(in.numbers()));
        }
        return new Standstill(fromNanos, toNanos, blocked, ranksByName);
    }

    WireWriter write(long nowNanos) {
        WireWriter out = new WireWriter()
                .number(nowNanos - fromNanos)
                .number(nowNanos - toNanos)
                .flag(blocked)
                .number(ranksByName.size());
        ranksByName.forEach((name, ranks) -> out.text(name).numbers(ranks.toLongArray()));
        return out;
    }

    long lengthNanos() {
        return toNanos - fromNanos;
    }

    /** Returns the span in which both stood still. Its length is negative if there was none. */
    Standstill and(Standstill other) {
        Map<String, BitSet> both = new LinkedHashMap<>();
        for (Standstill each : List.of(this, other)) {
            each.ranksByName.forEach((name, ranks) -> {
                if (both.size() < 2 * MAX_NAMES || both.containsKey(name)) {
                    both.computeIfAbsent(name, unused -> new BitSet()).or(ranks);
                }
            });
        }
        return new Standstill(
                fromNanos - other.fromNanos > 0 ? fromNanos : other.fromNanos,
                toNanos - other.toNanos < 0 ? toNanos : other.toNanos,
                blocked || other.blocked,
                both);
    }

    /** Explains a standstill of the whole job. It blames the first rank that lacks the first name. */
    JobFailedException explain(int size) {
        String pending = ranksByName.entrySet().stream()
                .map(entry -> Words.operation(entry.getKey()) + " on " + Words.ranks(entry.getValue()))
                .collect(Collectors.joining("; "));
        int culprit = ranksByName.values().stream()
                .mapToInt(ranks -> ranks.nextClearBit(0))
                .filter(rank -> rank < size)
                .findFirst()
                .orElse(0);
        return new JobFailedException(
                culprit,
                "Deadlock: every rank is waiting, and none for the same thing. Pending: " + pending + "." + hint()
                        + " If a thread that has not used the job yet will make the missing call, say so "
                        + "with expectCalls().",
                null);
    }

    private String hint() {
        for (Map.Entry<String, BitSet> one : ranksByName.entrySet()) {
            for (Map.Entry<String, BitSet> other : ranksByName.entrySet()) {
                int edits = Words.editDistance(
                        one.getKey().toLowerCase(Locale.ROOT), other.getKey().toLowerCase(Locale.ROOT));
                if (!one.getValue().intersects(other.getValue())
                        && edits <= Math.min(MAX_EDITS_OF_A_TYPO, one.getKey().length() / 3)) {
                    return " Were " + Words.operation(one.getKey()) + " and " + Words.operation(other.getKey())
                            + " meant to be one name?";
                }
            }
        }
        return "";
    }
}
