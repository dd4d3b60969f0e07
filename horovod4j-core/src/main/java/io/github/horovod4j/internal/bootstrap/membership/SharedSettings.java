package io.github.horovod4j.internal.bootstrap.membership;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The settings that every rank of a job must share.
 *
 * @param values each setting's value as text, by name
 */
public record SharedSettings(Map<String, String> values) {
    public static SharedSettings read(WireReader in) {
        Map<String, String> values = new TreeMap<>();
        for (int left = in.count(); left > 0; left--) {
            values.put(in.text(), in.text());
        }
        return new SharedSettings(values);
    }

    public void write(WireWriter out) {
        out.number(values.size());
        values.forEach((name, value) -> out.text(name).text(value));
    }

    /** Throws {@link JobFailedException} with each rank's value of the first setting on which they differ. */
    public static void requireAgreement(SortedMap<Integer, SharedSettings> byRank) {
        for (String name : requireNonNull(byRank.get(byRank.firstKey())).values.keySet()) {
            Map<String, BitSet> ranksByValue = new LinkedHashMap<>();
            byRank.forEach((rank, terms) -> ranksByValue
                    .computeIfAbsent(terms.values.getOrDefault(name, "unknown"), value -> new BitSet())
                    .set(rank));
            if (ranksByValue.size() > 1) {
                String values = ranksByValue.entrySet().stream()
                        .map(entry -> entry.getKey() + " on " + Words.ranks(entry.getValue()))
                        .collect(Collectors.joining(", but "));
                int dissenter = List.copyOf(ranksByValue.values()).get(1).nextSetBit(0);
                throw new JobFailedException(
                        dissenter, name + " is " + values + ". Give every rank the same value.", null);
            }
        }
    }
}
