package io.github.horovod4j.internal.op;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How many rows each rank sends to each other in a ragged collective. */
public final class RaggedRows {
    private final Signature signature;
    private final @Nullable RowCounts[] byRank;
    private final Map<Integer, Long> gatheredByPart = new HashMap<>();

    public RaggedRows(Signature signature, Participants participants, int size) {
        this.signature = signature;
        byRank = new RowCounts[size];
        participants.rowCounts().forEach(counts -> byRank[counts.rank()] = counts);
    }

    /** Shares out rows so that the first ranks get the extra. */
    public static long[] evenShares(long rows, int ranks) {
        return IntStream.range(0, ranks)
                .mapToLong(rank -> rows / ranks + (rank < rows % ranks ? 1 : 0))
                .toArray();
    }

    public long[] sent(int part, int from) {
        return IntStream.range(0, byRank.length)
                .mapToLong(to -> between(part, from, to))
                .toArray();
    }

    public long[] received(int part, int to) {
        return IntStream.range(0, byRank.length)
                .mapToLong(from -> between(part, from, to))
                .toArray();
    }

    public long totalReceived(int part, int to) {
        // All ranks of an allgather receive the same, and adding it up for each would cost the square of the size.
        return signature.collective().gathersEverywhere()
                ? gatheredByPart.computeIfAbsent(
                        part, unused -> Arrays.stream(received(part, to)).sum())
                : Arrays.stream(received(part, to)).sum();
    }

    private long between(int part, int from, int to) {
        RowCounts sender = byRank[from];
        if (sender == null) {
            return 0;
        }
        return switch (signature.collective()) {
            case ALLGATHER, REGROUP -> sender.offered()[part];
            case GATHER -> to == signature.root() ? sender.offered()[part] : 0;
            case SCATTER -> from == signature.root() ? sender.offered()[to] : 0;
            default -> sender.offered()[to];
        };
    }
}
