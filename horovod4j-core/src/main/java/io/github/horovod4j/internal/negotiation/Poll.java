package io.github.horovod4j.internal.negotiation;

import java.util.List;

/** How the votes on one operation came in, as this rank saw it. It is valid only while the host is being told. */
public interface Poll {
    /** The moment at which a rank, and all that it speaks for, was known to be ready. */
    record Arrival(int rank, long nanos) {}

    /** Returns when the first vote came. */
    long openedNanos();

    /** Returns the rank whose vote came last. */
    int lastRank();

    List<Arrival> arrivals();
}
