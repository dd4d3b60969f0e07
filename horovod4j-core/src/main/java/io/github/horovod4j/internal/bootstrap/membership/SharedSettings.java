package io.github.horovod4j.internal.bootstrap.membership;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.text.Words;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.stream.Collectors;

/** The settings that every rank of a job must share, as {@code Settings.jobWide} gives them. */
public final class SharedSettings {
    private SharedSettings() {}

    /** Throws {@link JobFailedException} with each rank's value of the first setting on which they differ. */
    public static void requireAgreement(SortedMap<Integer, Map<String, String>> byRank) {
        for (String name : requireNonNull(byRank.get(byRank.firstKey())).keySet()) {
            Map<String, BitSet> ranksByValue = new LinkedHashMap<>();
            byRank.forEach((rank, values) -> ranksByValue
                    .computeIfAbsent(values.getOrDefault(name, "unknown"), value -> new BitSet())
                    .set(rank));
            if (ranksByValue.size() > 1) {
                String each = ranksByValue.entrySet().stream()
                        .map(entry -> entry.getKey() + " on " + Words.ranks(entry.getValue()))
                        .collect(Collectors.joining(", but "));
                int differing = List.copyOf(ranksByValue.values()).get(1).nextSetBit(0);
                throw new JobFailedException(
                        differing, name + " is " + each + ". Give every rank the same value.", null);
            }
        }
    }
}
