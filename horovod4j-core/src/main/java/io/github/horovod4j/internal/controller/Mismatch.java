package io.github.horovod4j.internal.controller;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Which ranks called what, when they did not all call the same. */
final class Mismatch {
    private static final int MAX_CALLS_SHOWN = 16;

    private final Map<Signature, BitSet> ranksByCall = new LinkedHashMap<>();

    static Mismatch of(Signature signature, BitSet ranks) {
        Mismatch mismatch = new Mismatch();
        mismatch.ranksByCall.put(signature, ranks);
        return mismatch;
    }

    static Mismatch read(WireReader in) {
        Mismatch mismatch = new Mismatch();
        for (int left = in.count(); left > 0; left--) {
            mismatch.ranksByCall.put(Signature.read(in), BitSet.valueOf(in.numbers()));
        }
        return mismatch;
    }

    void write(WireWriter out) {
        out.number(ranksByCall.size());
        ranksByCall.forEach((signature, ranks) -> {
            signature.write(out);
            out.numbers(ranks.toLongArray());
        });
    }

    boolean isAmong(Tree.Subtree subtree) {
        return ranksByCall.size() > 1 && ranksByCall.values().stream().allMatch(subtree::holds);
    }

    void addAll(Mismatch other) {
        other.ranksByCall.forEach((signature, ranks) ->
                ranksByCall.computeIfAbsent(signature, unused -> new BitSet()).or(ranks));
    }

    /**
     * Returns the error that every rank throws. It blames a refused rank, or else one outside the largest number that
     * agree.
     */
    OperationFailedException explain(String name, Ranks ranks) {
        List<Map.Entry<Signature, BitSet>> calls = new ArrayList<>(ranksByCall.entrySet());
        int firstDifference = firstDifferingPart();
        String shown = calls.stream()
                .limit(MAX_CALLS_SHOWN)
                .map(call ->
                        ranks.describe(call.getValue()) + " " + call.getKey().describe(firstDifference))
                .collect(Collectors.joining("; ", "", calls.size() > MAX_CALLS_SHOWN ? "; and more differ" : ""));
        calls.sort(Comparator.comparingInt(call -> call.getKey().collective() == Collective.REFUSED
                ? 0
                : call.getValue().cardinality()));
        boolean refused = calls.get(0).getKey().collective() == Collective.REFUSED;
        boolean tied = !refused
                && calls.get(0).getValue().cardinality()
                        == calls.get(calls.size() - 1).getValue().cardinality();
        int culprit = ranks.jobRank(calls.get(tied ? 1 : 0).getValue().nextSetBit(0));
        String advice = refused ? "" : " Make the same call on every rank.";
        return new OperationFailedException(
                culprit, "Cannot run " + Words.operation(name) + ": " + shown + "." + advice, null);
    }

    private int firstDifferingPart() {
        int common = ranksByCall.keySet().stream()
                .mapToInt(call -> call.parts().size())
                .min()
                .orElseThrow();
        return IntStream.range(0, common)
                .filter(part -> ranksByCall.keySet().stream()
                                .map(call -> call.parts().get(part))
                                .distinct()
                                .count()
                        > 1)
                .findFirst()
                .orElse(0);
    }
}
