package io.github.horovod4j.internal.store;

import java.util.List;

/**
 * What all ranks of a store agree on.
 *
 * @param servers the ranks that hold the data, ascending
 * @param staleness how many pushes a rank may be ahead of the slowest, or one of the two constants
 */
public record StoreTerms(List<Integer> servers, int staleness) {
    /** The staleness at which ranks push in rounds. */
    public static final int SYNCHRONOUS = -1;

    /** The staleness at which pushes are not counted. */
    public static final int ASYNCHRONOUS = -2;

    boolean isSynchronous() {
        return staleness == SYNCHRONOUS;
    }

    boolean isAsynchronous() {
        return staleness == ASYNCHRONOUS;
    }
}
