package io.github.horovod4j.diagnostics;

import java.time.Duration;

/**
 * The rank that the others wait for. Immutable.
 *
 * @param rank counted within the whole job
 * @param lateOperations for how many calls it was the last to be ready
 * @param totalDelay how long after the first rank it was ready, summed over those calls
 */
public record Straggler(int rank, long lateOperations, Duration totalDelay) {
    /** Returns by how much it was late, on average, when it was. */
    public Duration meanDelay() {
        return totalDelay.dividedBy(Math.max(1, lateOperations));
    }
}
