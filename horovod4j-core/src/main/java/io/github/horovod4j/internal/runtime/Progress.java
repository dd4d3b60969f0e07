package io.github.horovod4j.internal.runtime;

/**
 * Whether the job as a whole is getting on. The count rises whenever any rank ends calls or moves data, and heartbeats
 * spread the highest value through the job.
 */
final class Progress {
    private long count;
    private long lastNanos;
    private long ownEndedCalls;

    Progress(long nowNanos) {
        lastNanos = nowNanos;
    }

    long count() {
        return count;
    }

    /** Returns when this rank last learnt that any rank was getting on. */
    long lastNanos() {
        return lastNanos;
    }

    /** Notes that this rank is getting on with its work. */
    void note(long nowNanos) {
        hear(count + 1, nowNanos);
    }

    /** Notes progress if this rank has ended a call since the last time. */
    void noteEndedCalls(long endedCalls, long nowNanos) {
        if (endedCalls != ownEndedCalls) {
            ownEndedCalls = endedCalls;
            note(nowNanos);
        }
    }

    void hear(long peersCount, long nowNanos) {
        if (peersCount > count) {
            count = peersCount;
            lastNanos = nowNanos;
        }
    }
}
