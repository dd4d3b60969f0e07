package io.github.horovod4j.soak;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.Mode;
import io.github.horovod4j.kvstore.StoreOptions;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Footprint;
import io.github.horovod4j.testing.Holdings;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;

/**
 * Whether long use makes a JVM grow. One job runs throughout, on three threads: two share memory, and the third uses
 * TCP. In each period it first stands by while short jobs come and go, and then makes mixed calls.
 */
final class Level {
    private static final int RANKS = 3;
    private static final int PERIODS = 20;
    private static final int JOBS_PER_MINUTE = 50;

    /** What is measured, and by how much its peak in the last quarter of the run may pass that in the second. */
    private enum Gauge {
        HEAP_KIB(2048),
        RESIDENT_KIB(24 * 1024),
        SHM_KIB(0),
        MAPPINGS(200),
        DESCRIPTORS(0),
        THREADS(4);

        final long tolerance;

        Gauge(long tolerance) {
            this.tolerance = tolerance;
        }
    }

    private final int minutes;
    private final CyclicBarrier together = new CyclicBarrier(RANKS);

    // Rank 0 keeps these.
    private final List<long[]> samples = new ArrayList<>();
    private Footprint peak = new Footprint(0, 0, 0);
    private int jobs;

    private Level(int minutes) {
        this.minutes = minutes;
    }

    static boolean holdsFor(int minutes) {
        Level level = new Level(minutes);
        Soak.print(
                "%8s%8s%s",
                "rounds",
                "jobs",
                String.join(
                        "",
                        Stream.of(Gauge.values())
                                .map(gauge -> String.format("%14s", gauge.name().toLowerCase(Locale.ROOT)))
                                .toList()));
        Fabric.MIXED.run(RANKS, level::runRank);
        return Stream.of(Gauge.values()).filter(level::grew).toList().isEmpty();
    }

    private void runRank(Horovod hvd) throws Exception {
        long startNanos = System.nanoTime();
        long periodNanos = Duration.ofMinutes(minutes).toNanos() / PERIODS;
        try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
            MixedCalls calls = new MixedCalls(hvd, store, 0);
            int rounds = 0;
            for (int period = 1; period <= PERIODS; period++) {
                if (hvd.rank() == 0) {
                    runJobsUntil(period * minutes * JOBS_PER_MINUTE / PERIODS);
                }
                together.await();
                do {
                    calls.round();
                    if (++rounds % 8 == 0 && hvd.rank() == 0) {
                        peak = peak.max(Footprint.now());
                    }
                } while (hvd.broadcast(System.nanoTime() - startNanos, 0) < period * periodNanos);
                together.await();
                if (hvd.rank() == 0) {
                    sample(rounds);
                }
            }
        }
    }

    private void runJobsUntil(int count) throws IOException {
        while (jobs < count) {
            int seed = ++jobs;
            Fabric.values()[seed % Fabric.values().length].run(RANKS, hvd -> {
                try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
                    new MixedCalls(hvd, store, seed).round();
                }
                hvd.join();
            });
            peak = peak.max(Footprint.now());
        }
    }

    /** Memory off the heap is taken at its peak, so that this collection hides no garbage there. */
    private void sample(int rounds) throws IOException {
        peak = peak.max(Footprint.now());
        System.gc();
        Holdings holdings = Holdings.now();
        long[] sample = {
            ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / 1024,
            peak.residentKib(),
            peak.sharedKib(),
            peak.mappings(),
            holdings.descriptors().size(),
            holdings.threads().size()
        };
        samples.add(sample);
        peak = new Footprint(0, 0, 0);
        StringBuilder row = new StringBuilder();
        for (long value : sample) {
            row.append(String.format(Locale.ROOT, "%14d", value));
        }
        Soak.print("%8d%8d%s", rounds, jobs, row);
    }

    private boolean grew(Gauge gauge) {
        long before = peakOfQuarter(gauge, 1);
        long after = peakOfQuarter(gauge, 3);
        boolean grew = after > before + gauge.tolerance;
        Soak.print(
                "%s: %s, from %d to %d", gauge.name().toLowerCase(Locale.ROOT), grew ? "GREW" : "level", before, after);
        return grew;
    }

    private long peakOfQuarter(Gauge gauge, int quarter) {
        return samples.subList(quarter * PERIODS / 4, (quarter + 1) * PERIODS / 4).stream()
                .mapToLong(sample -> sample[gauge.ordinal()])
                .max()
                .orElseThrow();
    }
}
