package io.github.horovod4j.soak;

import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Holdings;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;

/** Whether long use makes a JVM grow. Its three ranks are threads: two share memory, and the third uses TCP. */
final class Growth {
    private static final int RANKS = 3;
    private static final int CALLS_PER_STEP = 100;

    /** Less than a byte for each of a million calls, and than one packet for each of twenty jobs. */
    private static final long TOLERANCE_KIB = 512;

    private record Usage(long heapKib, long directKib, long mappedKib, int threads, int descriptors) {
        /** Buffers are freed some time after the collection that finds them dead, and may hold on to others. */
        static Usage after(String what) throws InterruptedException {
            for (int pass = 0; pass < 3; pass++) {
                Thread.sleep(500);
                System.gc();
            }
            long heapBytes =
                    ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
            Holdings holdings = Holdings.now();
            Usage usage = new Usage(
                    heapBytes / 1024,
                    poolKib("direct"),
                    poolKib("mapped"),
                    holdings.threads().size(),
                    holdings.descriptors().size());
            Soak.print("  after %s: %s", what, usage);
            return usage;
        }

        private static long poolKib(String name) {
            return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                            .filter(pool -> pool.getName().equals(name))
                            .mapToLong(BufferPoolMXBean::getMemoryUsed)
                            .sum()
                    / 1024;
        }
    }

    private Growth() {}

    static boolean overNewNames() {
        List<Usage> usages = new ArrayList<>();
        CyclicBarrier together = new CyclicBarrier(RANKS);
        Fabric.MIXED.run(RANKS, hvd -> {
            for (int calls = CALLS_PER_STEP; calls <= 1_100_000; calls += CALLS_PER_STEP) {
                step(hvd, calls);
                if (calls % 250_000 == 100_000) {
                    together.await();
                    if (hvd.rank() == 0) {
                        usages.add(Usage.after(calls + " calls"));
                    }
                    together.await();
                }
            }
        });
        return isFlat("A million calls with new names", usages);
    }

    /** The first two calls block, and the others are fused. */
    private static void step(Horovod hvd, int step) {
        List<Handle<Tensor>> handles = new ArrayList<>();
        for (int call = 0; call < CALLS_PER_STEP; call++) {
            String name = "step " + step + " call " + call;
            Tensor ones = Tensor.wrap(new int[] {1});
            if (call < 2) {
                requireSum(hvd.allreduce(name, ones, ReduceOp.SUM));
            } else {
                handles.add(hvd.allreduceAsync(name, ones, ReduceOp.SUM));
            }
        }
        handles.forEach(handle -> requireSum(handle.await()));
    }

    private static void requireSum(Tensor sum) {
        if (sum.getLong(0) != RANKS) {
            throw new AssertionError("A sum of ones is " + sum.getLong(0) + ".");
        }
    }

    static boolean overJobs() throws InterruptedException {
        List<Usage> usages = new ArrayList<>();
        for (int jobs = 1; jobs <= 22; jobs++) {
            Fabric.MIXED.run(RANKS, hvd -> {
                hvd.allreduce(new float[1 << 20]);
                IntStream.range(0, 10).forEach(step -> step(hvd, step));
            });
            if (jobs % 10 == 2) {
                usages.add(Usage.after(jobs + " jobs"));
            }
        }
        return isFlat("Twenty jobs in turn", usages);
    }

    private static boolean isFlat(String title, List<Usage> usages) {
        Usage first = usages.get(0);
        Usage last = usages.get(usages.size() - 1);
        Usage growth = new Usage(
                last.heapKib - first.heapKib,
                last.directKib - first.directKib,
                last.mappedKib - first.mappedKib,
                last.threads - first.threads,
                last.descriptors - first.descriptors);
        boolean flat = Math.max(growth.heapKib, Math.max(growth.directKib, growth.mappedKib)) < TOLERANCE_KIB
                && growth.threads <= 0
                && growth.descriptors <= 0;
        Soak.print("%s: %s, with a change of %s", title, flat ? "flat" : "NOT FLAT", growth);
        return flat;
    }
}
