package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.error.OperationFailedException;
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
final class Dissent {
    private static final int MAX_STANCES_SHOWN = 16;

    private final Map<Signature, BitSet> ranksByCall = new LinkedHashMap<>();

    static Dissent of(Signature signature, BitSet ranks) {
        Dissent dissent = new Dissent();
        dissent.ranksByCall.put(signature, ranks);
        return dissent;
    }

    static Dissent read(WireReader in) {
        Dissent dissent = new Dissent();
        for (int left = in.count(); left > 0; left--) {
            dissent.ranksByCall.put(Signature.read(in), BitSet.valueOf(in.numbers()));
        }
        return dissent;
    }

    void write(WireWriter out) {
        out.number(ranksByCall.size());
        ranksByCall.forEach((signature, ranks) -> {
            signature.write(out);
            out.numbers(ranks.toLongArray());
        });
    }

    boolean isAmong(Tree.Run voters) {
        return ranksByCall.size() > 1 && ranksByCall.values().stream().allMatch(voters::holds);
    }

    void addAll(Dissent other) {
        other.ranksByCall.forEach((signature, ranks) ->
                ranksByCall.computeIfAbsent(signature, unused -> new BitSet()).or(ranks));
    }

    /** Returns the error that every rank throws. It blames a refused rank, or else one outside the largest camp. */
    OperationFailedException explain(String name, Members members) {
        List<Map.Entry<Signature, BitSet>> camps = new ArrayList<>(ranksByCall.entrySet());
        int firstDifference = firstDifferingPart();
        String stances = camps.stream()
                .limit(MAX_STANCES_SHOWN)
                .map(camp ->
                        members.describe(camp.getValue()) + " " + camp.getKey().describe(firstDifference))
                .collect(Collectors.joining("; ", "", camps.size() > MAX_STANCES_SHOWN ? "; and more differ" : ""));
        camps.sort(Comparator.comparingInt(camp -> camp.getKey().collective() == Collective.REFUSED
                ? 0
                : camp.getValue().cardinality()));
        boolean refused = camps.get(0).getKey().collective() == Collective.REFUSED;
        boolean tied = !refused
                && camps.get(0).getValue().cardinality()
                        == camps.get(camps.size() - 1).getValue().cardinality();
        int culprit = members.jobRank(camps.get(tied ? 1 : 0).getValue().nextSetBit(0));
        String advice = refused ? "" : " Make the same call on every rank.";
        return new OperationFailedException(
                culprit, "Cannot run " + Words.operation(name) + ": " + stances + "." + advice, null);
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
