package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.error.JobFailedException;
import java.util.Set;

/**
 * A start that failed, kept for those of its ranks that are still on their way.
 *
 * @param told the ranks that know
 */
record FailedStart(JobFailedException failure, Set<Integer> told, long atNanos) {
    /** A rank that was told, or whose process is younger than the failure, belongs to a new attempt. */
    boolean wasMissedBy(Registration registration, long nowNanos) {
        return !told.contains(registration.rank()) && registration.processAgeNanos() > nowNanos - atNanos;
    }
}
