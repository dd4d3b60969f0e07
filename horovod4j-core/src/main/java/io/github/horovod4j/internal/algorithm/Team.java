package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Tuning;

/** The ranks of one communicator, as an algorithm sees them: numbered from 0, each at the end of a pipe. */
public interface Team {
    int rank();

    int size();

    Tuning tuning();

    Pipe pipeTo(int peer);

    default int next() {
        return (rank() + 1) % size();
    }

    default int previous() {
        return (rank() + size() - 1) % size();
    }
}
