package io.github.horovod4j;

import io.github.horovod4j.internal.runtime.Job;
import io.github.horovod4j.internal.runtime.Scope;
import java.util.Optional;

/**
 * Some of a job's ranks, as a {@link Communicator} of their own. Sets may overlap, and each has its own names and makes
 * its own progress. On a rank that is no member, {@link #rank} is -1 and every call throws
 * {@link io.github.horovod4j.error.OperationFailedException}. Thread-safe.
 */
public final class ProcessSet extends Communicator {
    private final Job job;
    private final Scope scope;

    ProcessSet(Job job, Scope scope) {
        super(job, scope);
        this.job = job;
        this.scope = scope;
    }

    /** Tells whether this rank belongs to the set. */
    public boolean isMember() {
        return rank() >= 0;
    }

    /** Returns the members' ranks in the whole job, in the order that the set numbers them. */
    public int[] ranks() {
        return scope.members().jobRanks();
    }

    Optional<Scope> scopeIn(Job owner) {
        return owner.equals(job) ? Optional.of(scope) : Optional.empty();
    }

    @Override
    public String toString() {
        return "ProcessSet" + scope.members();
    }
}
