package io.github.horovod4j.internal.runtime;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The calls on their way to the engine. Any thread may add or take. They are linked through themselves. */
final class Submissions {
    private final AtomicReference<@Nullable Request> newest = new AtomicReference<>();

    void add(Request request) {
        do {
            request.nextSubmitted = newest.get();
        } while (!newest.compareAndSet(request.nextSubmitted, request));
    }

    boolean isEmpty() {
        return newest.get() == null;
    }

    /** Takes all calls, and returns the oldest. {@link #after} leads to the rest. */
    @Nullable
    Request takeAll() {
        Request oldest = null;
        Request request = isEmpty() ? null : newest.getAndSet(null);
        while (request != null) {
            Request older = request.nextSubmitted;
            request.nextSubmitted = oldest;
            oldest = request;
            request = older;
        }
        return oldest;
    }

    /** Returns the next of the calls that were taken, and unlinks this one, lest its handle keep others' tensors. */
    static @Nullable Request after(Request request) {
        Request next = request.nextSubmitted;
        request.nextSubmitted = null;
        return next;
    }
}
