package io.github.horovod4j;

import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.engine.ProcessSetState;
import java.util.Optional;

/**
 * Some of a job's ranks, as a {@link Communicator} of their own. Sets may overlap, and each has its own names and makes
 * its own progress. On a rank that is no member, {@link #rank} is -1 and every call throws
 * {@link io.github.horovod4j.error.OperationFailedException}. Thread-safe.
 */
public final class ProcessSet extends Communicator {
    private final Job job;
    private final ProcessSetState processSet;

    ProcessSet(Job job, ProcessSetState processSet) {
        super(job, processSet);
        this.job = job;
        this.processSet = processSet;
    }

    /** Tells whether this rank belongs to the set. */
    public boolean isMember() {
        return rank() >= 0;
    }

    /** Returns the members' ranks in the whole job, in the order that the set numbers them. */
    public int[] ranks() {
        return processSet.ranks().jobRanks();
    }

    Optional<ProcessSetState> stateIn(Job owner) {
        return owner.equals(job) ? Optional.of(processSet) : Optional.empty();
    }

    @Override
    public String toString() {
        return "ProcessSet" + processSet.ranks();
    }
}
