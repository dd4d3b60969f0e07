package io.github.horovod4j.internal.runtime;

/**
 * How a thread waits for a peer: it spins briefly, then yields, and then should sleep. Sleeping and being woken costs
 * tens of microseconds, but ranks often outnumber cores, and then spinning would only keep the peer from running.
 */
final class Backoff {
    private static final long SPIN_NANOS = 2_000;
    private static final long YIELD_NANOS = 300_000;

    private Backoff() {}

    /** Pauses for a moment, or returns false if nothing has moved for so long that it is time to sleep. */
    @SuppressWarnings("ThreadPriorityCheck")
    static boolean pause(long idleNanos) {
        if (idleNanos < SPIN_NANOS) {
            Thread.onSpinWait();
        } else if (idleNanos < YIELD_NANOS) {
            Thread.yield();
        }
        return idleNanos < YIELD_NANOS;
    }
}
