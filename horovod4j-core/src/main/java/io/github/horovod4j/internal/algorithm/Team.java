package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Tuning;

/** The ranks of one communicator, as an algorithm sees them: numbered from 0, each at the end of a pipe. */
public interface Team {
    int rank();

    int size();

    Layout layout();

    Tuning tuning();

    /** Tells whether sums must have the bits of a serial loop over the ranks. */
    boolean isDeterministic();

    Pipe pipeTo(int peer);

    /** Returns this rank's one spare packet, with a window of {@code bytes} at its start. */
    Packet scratch(int bytes);

    /** Runs a task on another thread, and makes sure that the transfer is advanced after it. */
    void offload(Runnable task);

    /** Returns the rank before this one, or nobody at the start. */
    default int below() {
        return rank() == 0 ? Hop.NOBODY : rank() - 1;
    }

    /** Returns the rank after this one, or nobody at the end. */
    default int above() {
        return rank() == size() - 1 ? Hop.NOBODY : rank() + 1;
    }

    default int next() {
        return (rank() + 1) % size();
    }

    default int previous() {
        return (rank() + size() - 1) % size();
    }
}
