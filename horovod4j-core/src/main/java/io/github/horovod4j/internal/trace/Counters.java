package io.github.horovod4j.internal.trace;

import io.github.horovod4j.diagnostics.Statistics;
import io.github.horovod4j.diagnostics.Straggler;
import io.github.horovod4j.internal.op.Span;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.IntStream;

/** A rank's running totals. The engine writes them. Others see what was true a moment ago. */
final class Counters {
    private record Snapshot(
            long completedOperations,
            long failedOperations,
            long pendingOperations,
            long tensorBytes,
            long transfers,
            Duration negotiationTime,
            Duration transferTime,
            Optional<Straggler> straggler)
            implements Statistics {}

    private final long[] lateCallsByRank;
    private final long[] delayNanosByRank;
    private long completed;
    private long failed;
    private long tensorBytes;
    private long transfers;
    private long negotiationNanos;
    private long transferNanos;

    Counters(int size) {
        lateCallsByRank = new long[size];
        delayNanosByRank = new long[size];
    }

    void late(int rank, long delayNanos) {
        if (delayNanos > 0) {
            lateCallsByRank[rank]++;
            delayNanosByRank[rank] += delayNanos;
        }
    }

    void transferred(long nanos) {
        transfers++;
        transferNanos += nanos;
    }

    void ended(Span span, long bytes) {
        negotiationNanos += span.agreedNanos - span.calledNanos;
        if (span.failure == null) {
            completed++;
            tensorBytes += bytes;
        } else {
            failed++;
        }
    }

    Statistics snapshot(long pending) {
        Optional<Straggler> straggler = IntStream.range(0, lateCallsByRank.length)
                .filter(rank -> lateCallsByRank[rank] > 0)
                .mapToObj(rank -> new Straggler(rank, lateCallsByRank[rank], Duration.ofNanos(delayNanosByRank[rank])))
                .max(Comparator.comparing(Straggler::totalDelay));
        return new Snapshot(
                completed,
                failed,
                pending,
                tensorBytes,
                transfers,
                Duration.ofNanos(negotiationNanos),
                Duration.ofNanos(transferNanos),
                straggler);
    }
}
