package io.github.horovod4j.internal.op;

import java.util.List;

/** When the ranks' requests for one operation reached this rank. It is valid only during the call that gets it. */
public interface Arrivals {
    /** The moment at which a rank, and all beneath it, was known to be ready. */
    record Arrival(int rank, long nanos) {}

    long firstNanos();

    int lastRank();

    List<Arrival> arrivals();
}
