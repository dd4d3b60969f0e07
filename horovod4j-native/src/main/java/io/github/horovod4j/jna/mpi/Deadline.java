package io.github.horovod4j.jna.mpi;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * The end of a wait for other ranks. MPI's own waits have none, and spin.
 *
 * @param nanos on the scale of {@link System#nanoTime}
 */
record Deadline(long nanos) {
    private static final long MIN_SLEEP_NANOS = 20_000;
    private static final long MAX_SLEEP_NANOS = Duration.ofMillis(20).toNanos();

    static Deadline in(Duration time) {
        return new Deadline(System.nanoTime() + time.toNanos());
    }

    Deadline plus(Duration time) {
        return new Deadline(nanos + time.toNanos());
    }

    Deadline orSooner(Deadline other) {
        return nanos - other.nanos < 0 ? this : other;
    }

    Duration left() {
        return Duration.ofNanos(Math.max(0, nanos - System.nanoTime()));
    }

    /** Polls, ever less often, and returns whether {@code condition} came true in time. */
    boolean await(BooleanSupplier condition) {
        long startNanos = System.nanoTime();
        while (!condition.getAsBoolean()) {
            long nowNanos = System.nanoTime();
            if (nowNanos - nanos >= 0) {
                return false;
            }
            LockSupport.parkNanos(Math.min(MAX_SLEEP_NANOS, MIN_SLEEP_NANOS + (nowNanos - startNanos) / 8));
        }
        return true;
    }
}
