package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.JobFailedException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** The calls on their way to the engine. They are linked through themselves, so queueing allocates nothing. */
final class Submissions {
    private final AtomicReference<@Nullable Request> newest = new AtomicReference<>();

    /** The calls that the thread at the wheel has claimed and has yet to take, the oldest first. */
    private @Nullable Request claimed;

    /** Any thread may call this. */
    void add(Request request) {
        do {
            request.nextSubmitted = newest.get();
        } while (!newest.compareAndSet(request.nextSubmitted, request));
    }

    /** Any thread may call this. */
    boolean hasUnclaimed() {
        return newest.get() != null;
    }

    /** Gives {@code taker} the calls that have been added so far. If it throws, the rest stay for the next time. */
    boolean drain(ObjLongConsumer<Request> taker, long nowNanos) {
        Request request = claimed == null ? claim() : claimed;
        boolean any = request != null;
        try {
            while (request != null) {
                Request next = request;
                request = unlink(next);
                taker.accept(next, nowNanos);
            }
        } finally {
            claimed = request;
        }
        return any;
    }

    /** Fails the calls that nobody has claimed. Any thread may call this. */
    void failUnclaimed(JobFailedException cause) {
        for (Request request = claim(); request != null; request = unlink(request)) {
            request.endUnlessDone(cause);
        }
    }

    private @Nullable Request claim() {
        Request oldest = null;
        Request request = hasUnclaimed() ? newest.getAndSet(null) : null;
        while (request != null) {
            Request older = request.nextSubmitted;
            request.nextSubmitted = oldest;
            oldest = request;
            request = older;
        }
        return oldest;
    }

    /** Returns the next call, which this one's handle must not keep alive. */
    private static @Nullable Request unlink(Request request) {
        Request next = request.nextSubmitted;
        request.nextSubmitted = null;
        return next;
    }
}
