package io.github.horovod4j.internal.trace;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.op.Span;
import java.util.List;

/** Hears what a {@link Recorder} learns. It is called by the engine, so it must not block. */
public interface Observer {
    Observer NONE = new Observer() {};

    /** Tells whether spans should say when each rank was ready. */
    default boolean wantsArrivals() {
        return false;
    }

    default void ended(Span span) {}

    /** The job has failed, and its callers are about to learn of it. */
    default void failed(JobFailedException failure, List<String> lastCalls) {}

    /** Autotune has finished a sample. */
    default void tuned(String logRow) {}

    /** Called a few times a second. */
    default void tick(long nowNanos) {}
}
