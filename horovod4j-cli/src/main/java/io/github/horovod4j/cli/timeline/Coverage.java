package io.github.horovod4j.cli.timeline;

import java.util.stream.LongStream;

/** How much time some intervals cover, counting an overlap once. */
final class Coverage {
    private final LongStream.Builder starts = LongStream.builder();
    private final LongStream.Builder ends = LongStream.builder();

    void add(long startMicros, long endMicros) {
        if (endMicros > startMicros) {
            starts.add(startMicros);
            ends.add(endMicros);
        }
    }

    /** May be called once. Pairing the n-th start with the n-th end covers the same time as the true pairs do. */
    long totalMicros() {
        long[] from = starts.build().sorted().toArray();
        long[] to = ends.build().sorted().toArray();
        long total = 0;
        for (int i = 0; i < from.length; i++) {
            total += to[i] - (i == 0 ? from[i] : Math.max(from[i], to[i - 1]));
        }
        return total;
    }
}
