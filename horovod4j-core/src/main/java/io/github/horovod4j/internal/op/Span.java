package io.github.horovod4j.internal.op;

import io.github.horovod4j.internal.text.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What is known of one call's way through this rank. It holds no tensor, and does not change once it has ended. */
public final class Span {
    /** How far a call has got. */
    public enum Stage {
        SUBMITTED,
        NEGOTIATING,
        AGREED,
        MOVING
    }

    public final Operation operation;

    /** The id of its process set, which is 0 for the whole job. */
    public final int processSetId;

    public Stage stage = Stage.SUBMITTED;
    public long calledNanos;
    public long agreedNanos;
    public long startedNanos;
    public long endedNanos;

    /** Negative if no decision named one. */
    public int lastRank = -1;

    public int fusedCount;

    /** By rank in the job. Known only while a timeline is being written. */
    @Nullable
    public List<Arrivals.Arrival> arrivals;

    @Nullable
    public String failure;

    public Span(Operation operation, int processSetId) {
        this.operation = operation;
        this.processSetId = processSetId;
    }

    public void called(long nowNanos) {
        stage = Stage.NEGOTIATING;
        calledNanos = nowNanos;
    }

    public void agreed(long nowNanos) {
        stage = Stage.AGREED;
        agreedNanos = nowNanos;
    }

    public void started(int requestsInResponse, long nowNanos) {
        // A join starts with no decision of its own.
        agreedNanos = stage == Stage.AGREED ? agreedNanos : nowNanos;
        stage = Stage.MOVING;
        startedNanos = nowNanos;
        fusedCount = requestsInResponse;
    }

    /** Stages that were not reached take no time. */
    public void ended(@Nullable String why, long nowNanos) {
        calledNanos = stage == Stage.SUBMITTED ? nowNanos : calledNanos;
        agreedNanos = stage == Stage.AGREED || stage == Stage.MOVING ? agreedNanos : nowNanos;
        startedNanos = stage == Stage.MOVING ? startedNanos : nowNanos;
        endedNanos = nowNanos;
        failure = why;
    }

    /** Returns the name as the user gave it, or the library's words for a call without one. */
    public String name() {
        String name = operation.name();
        return name.isEmpty() || Words.isOwnName(name) ? Words.operation(name) : name;
    }
}
