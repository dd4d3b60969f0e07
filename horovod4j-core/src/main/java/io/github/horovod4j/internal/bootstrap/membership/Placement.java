package io.github.horovod4j.internal.bootstrap.membership;

import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Where a rank stands in its job.
 *
 * @param host its host's number
 * @param localRank its number among the ranks of its host
 * @param crossRank its number among the ranks that have the same local rank
 * @param hosts the number of every rank's host
 */
public record Placement(
        int rank, int size, int host, int localRank, int localSize, int crossRank, int crossSize, List<Integer> hosts) {
    /** Places {@code rank}, given every rank's host. Hosts count in the order of their first ranks. */
    public static Placement of(int rank, List<String> hosts) {
        Map<String, Integer> ranksPerHost = new LinkedHashMap<>();
        hosts.forEach(host -> ranksPerHost.merge(host, 1, Integer::sum));
        Map<String, Integer> numbers = new HashMap<>();
        ranksPerHost.keySet().forEach(host -> numbers.put(host, numbers.size()));
        List<Integer> numbered = hosts.stream().map(numbers::get).toList();
        String ownHost = hosts.get(rank);
        int localRank = Collections.frequency(hosts.subList(0, rank), ownHost);
        List<String> across = ranksPerHost.entrySet().stream()
                .filter(host -> host.getValue() > localRank)
                .map(Map.Entry::getKey)
                .toList();
        return new Placement(
                rank,
                hosts.size(),
                numbered.get(rank),
                localRank,
                Collections.frequency(hosts, ownHost),
                across.indexOf(ownHost),
                across.size(),
                numbered);
    }

    public static Placement onOneHost(int rank, int size) {
        return new Placement(rank, size, 0, rank, size, 0, 1, Collections.nCopies(size, 0));
    }
}
