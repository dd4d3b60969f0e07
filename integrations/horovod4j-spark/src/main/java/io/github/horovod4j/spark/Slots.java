package io.github.horovod4j.spark;

import java.time.Duration;
import org.apache.spark.SparkContext;

/** Checks that all ranks can run at once. Left to itself, Spark would try for ten minutes before it said no. */
final class Slots {
    private static final long POLL_MILLIS = 50;

    private Slots() {}

    /** Gives a cluster's executors up to {@code patience} to arrive. A local master has all that it ever will. */
    static void await(SparkContext context, int size, Duration patience) throws InterruptedException {
        long startNanos = System.nanoTime();
        for (int slots = count(context); slots < size; slots = count(context)) {
            if (context.isLocal()) {
                throw tooFew(size, slots, "Use fewer ranks or partitions, or the master local[" + size + "].");
            }
            if (Duration.ofNanos(System.nanoTime() - startNanos).compareTo(patience) >= 0) {
                throw tooFew(
                        size,
                        slots,
                        "Use fewer ranks or partitions, or more executor cores. If executors are still starting, raise "
                                + "HOROVOD_START_TIMEOUT.");
            }
            Thread.sleep(POLL_MILLIS);
        }
    }

    /** This is the number that the scheduler checks. It allows for spark.task.cpus and GPUs, as no public call does. */
    private static int count(SparkContext context) {
        return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
    }

    private static IllegalStateException tooFew(int size, int slots, String remedy) {
        return new IllegalStateException(
                "The job needs " + size + " task slots at once, but Spark has " + slots + ". " + remedy);
    }
}
