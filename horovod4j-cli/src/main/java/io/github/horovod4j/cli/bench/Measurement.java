package io.github.horovod4j.cli.bench;

import java.util.Locale;

/**
 * One row of the benchmark's table.
 *
 * @param nanos the time of one allreduce
 * @param wrongElements the total over all ranks
 */
record Measurement(long elementCount, int rankCount, double nanos, long wrongElements) {
    static final String HEADING = String.format(
            "#%12s %12s %12s %12s %12s %8s", "size(B)", "count", "time(us)", "algbw(GB/s)", "busbw(GB/s)", "wrong");

    long bytes() {
        return elementCount * Float.BYTES;
    }

    private double algorithmGigabytesPerSecond() {
        return bytes() / nanos;
    }

    /** Each of n ranks must send 2(n - 1)/n of the tensor, so this figure compares across job sizes and with a link. */
    private double busGigabytesPerSecond() {
        return algorithmGigabytesPerSecond() * 2 * (rankCount - 1) / rankCount;
    }

    String row() {
        return String.format(
                Locale.ROOT,
                "%13d %12d %12.2f %12.3f %12.3f %8d",
                bytes(),
                elementCount,
                nanos / 1e3,
                algorithmGigabytesPerSecond(),
                busGigabytesPerSecond(),
                wrongElements);
    }
}
