package io.github.horovod4j.internal.trace;

import io.github.horovod4j.internal.negotiation.Poll;
import io.github.horovod4j.internal.negotiation.Topic;
import io.github.horovod4j.internal.text.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What is known of one call's way through this rank. It holds no tensor, and does not change once it has ended. */
public final class Span {
    /** How far a call has got. */
    enum Stage {
        SUBMITTED,
        NEGOTIATING,
        AGREED,
        MOVING
    }

    final Topic topic;

    /** The number of its communicator, which is 0 for the whole job. */
    final int scope;

    Stage stage = Stage.SUBMITTED;
    long calledNanos;
    long agreedNanos;
    long startedNanos;
    long endedNanos;

    /** Negative if no verdict named one. */
    int lastRank = -1;

    int batchSize;

    /** By rank in the job. Known only while a timeline is being written. */
    @Nullable
    List<Poll.Arrival> arrivals;

    @Nullable
    String failure;

    public Span(Topic topic, int scope) {
        this.topic = topic;
        this.scope = scope;
    }

    public Topic topic() {
        return topic;
    }

    public void called(long nowNanos) {
        stage = Stage.NEGOTIATING;
        calledNanos = nowNanos;
    }

    void agreed(long nowNanos) {
        stage = Stage.AGREED;
        agreedNanos = nowNanos;
    }

    public void started(int callsInBatch, long nowNanos) {
        // A join starts with no verdict of its own.
        agreedNanos = stage == Stage.AGREED ? agreedNanos : nowNanos;
        stage = Stage.MOVING;
        startedNanos = nowNanos;
        batchSize = callsInBatch;
    }

    /** Stages that were not reached take no time. */
    void ended(@Nullable String why, long nowNanos) {
        calledNanos = stage == Stage.SUBMITTED ? nowNanos : calledNanos;
        agreedNanos = stage == Stage.AGREED || stage == Stage.MOVING ? agreedNanos : nowNanos;
        startedNanos = stage == Stage.MOVING ? startedNanos : nowNanos;
        endedNanos = nowNanos;
        failure = why;
    }

    /** Returns the name as the user gave it, or the library's words for a call without one. */
    String name() {
        String name = topic.name();
        return name.isEmpty() || Words.isOwnName(name) ? Words.operation(name) : name;
    }
}
