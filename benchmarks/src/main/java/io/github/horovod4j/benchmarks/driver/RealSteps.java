package io.github.horovod4j.benchmarks.driver;

import com.sun.management.OperatingSystemMXBean;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.ReduceOp;
import java.lang.management.ManagementFactory;
import java.util.List;

/** Times a workload as a training loop meets it: from the first call of the process on, with computing in between. */
final class RealSteps {
    private static final int STEPS = 200;
    private static final long COMPUTE_NANOS = 20_000_000;

    private RealSteps() {}

    /**
     * Returns the mean microseconds of a step's communication, and the percentage of a core that all other threads
     * took. Each is that of the rank where it is worst.
     */
    static List<Double> run(Horovod hvd, Workload workload) {
        otherThreadsCpuNanos(); // Loads the classes that reading takes.
        hvd.barrier();
        long othersBeforeNanos = otherThreadsCpuNanos();
        long startNanos = System.nanoTime();
        long communicationNanos = 0;
        for (int step = 0; step < STEPS; step++) {
            compute();
            long callNanos = System.nanoTime();
            workload.run();
            communicationNanos += System.nanoTime() - callNanos;
        }
        long elapsedNanos = System.nanoTime() - startNanos;
        long othersNanos = Math.max(0, otherThreadsCpuNanos() - othersBeforeNanos);
        double[] worst = hvd.allreduce(
                new double[] {communicationNanos / 1e3 / STEPS, 100.0 * othersNanos / elapsedNanos}, ReduceOp.MAX);
        return List.of(worst[0], worst[1]);
    }

    /** Goes by the clock, so that Java and C compute equally long. */
    private static void compute() {
        long startNanos = System.nanoTime();
        while (System.nanoTime() - startNanos < COMPUTE_NANOS) {
            // Keeps the core busy.
        }
    }

    /** The count for the process goes in ticks of 10 ms, but includes threads that have ended, as the JIT's do. */
    private static long otherThreadsCpuNanos() {
        return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime()
                - ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }
}
