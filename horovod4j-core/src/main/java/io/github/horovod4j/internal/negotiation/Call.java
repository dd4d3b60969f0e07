package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.memory.Memory;
import org.jspecify.annotations.Nullable;

/** One rank's request for an operation. */
public interface Call {
    Topic topic();

    default String name() {
        return topic().name();
    }

    default Signature signature() {
        return topic().signature();
    }

    /** Returns this rank's sizes for a ragged collective, and null for any other. */
    @Nullable
    Extent extent();

    Memory input(int part);

    /** Returns where one tensor's result goes, now that its rows are known. It is asked for once at most. */
    Memory output(int part, long rows);

    /** Tells whether the caller is already waiting, so that latency matters more than fusion. */
    boolean isUrgent();

    /** Returns how long the caller means to wait for other ranks, which is no stall. */
    long patienceNanos();

    /** Records who takes part, once all ranks have agreed. */
    void agreed(Turnout turnout);

    Turnout turnout();
}
