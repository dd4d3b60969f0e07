package io.github.horovod4j.benchmarks.driver;

import com.sun.management.ThreadMXBean;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.ReduceOp;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** What a rank costs besides time. Each figure covers all threads of the JVM, on the rank where it is worst. */
final class Footprint {
    /** Lets the JIT finish what the warm-up gave it. */
    private static final long SETTLE_MILLIS = 1_000;

    private static final long IDLE_MILLIS = 5_000;
    private static final int RUNS = 20_000;

    private Footprint() {}

    static double idlePercentOfCore(Horovod hvd) throws IOException, InterruptedException {
        cpuNanosByThread(); // Loads the classes that reading takes.
        Thread.sleep(SETTLE_MILLIS);
        Map<Path, Long> before = cpuNanosByThread();
        Thread.sleep(IDLE_MILLIS);
        long usedNanos = cpuNanosByThread().entrySet().stream()
                .mapToLong(thread -> thread.getValue() - before.getOrDefault(thread.getKey(), 0L))
                .sum();
        return hvd.allreduce(100 * usedNanos / (IDLE_MILLIS * 1e6), ReduceOp.MAX);
    }

    static double bytesPerRun(Horovod hvd, Workload workload) {
        long beforeBytes = allocatedBytes();
        for (int i = 0; i < RUNS; i++) {
            workload.run();
        }
        return hvd.allreduce((double) (allocatedBytes() - beforeBytes) / RUNS, ReduceOp.MAX);
    }

    /** The JDK's own count for the process goes in ticks of 10 ms, which is too coarse. */
    private static Map<Path, Long> cpuNanosByThread() throws IOException {
        Map<Path, Long> nanos = new HashMap<>();
        try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
            for (Path thread : threads.toList()) {
                try {
                    nanos.put(
                            thread,
                            Long.valueOf(Files.readString(thread.resolve("schedstat"))
                                    .split(" ", 2)[0]));
                } catch (IOException e) {
                    if (Files.exists(thread)) {
                        throw e;
                    }
                }
            }
        }
        return nanos;
    }

    private static long allocatedBytes() {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        return Arrays.stream(threads.getThreadAllocatedBytes(threads.getAllThreadIds()))
                .sum();
    }
}
