package io.github.horovod4j.internal.trace;

import io.github.horovod4j.diagnostics.Statistics;

/** A rank's {@link Statistics}, as flat numbers that any console can chart. With no straggler its rank is -1. */
public interface JobMXBean {
    long getCompletedOperations();

    long getFailedOperations();

    long getPendingOperations();

    long getTensorBytes();

    long getTransfers();

    long getNegotiationNanos();

    long getTransferNanos();

    int getStragglerRank();

    long getStragglerMeanDelayNanos();
}
