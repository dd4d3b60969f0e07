package io.github.horovod4j.internal.op;

import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.text.Words;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** What a handle waits for. It ends exactly once. Thread-safe. */
public class Completion {
    private static final AtomicReferenceFieldUpdater<Completion, @Nullable Listener> LISTENERS =
            AtomicReferenceFieldUpdater.newUpdater(Completion.class, Listener.class, "listeners");

    /** Marks the end. The failure is written before this, and read after. */
    private static final Listener ENDED = new Listener(() -> {}, null);

    /** A stack of things to run at the end. They run within the engine, so they only wake other threads. */
    private record Listener(Runnable action, @Nullable Listener next) {}

    private final String name;
    private @Nullable HorovodException failure;
    private @Nullable Thread lastWaiter;
    private volatile @Nullable Listener listeners;

    public Completion(String name) {
        this.name = name;
    }

    public final String name() {
        return name;
    }

    @SuppressWarnings("ReferenceEquality")
    public final boolean isDone() {
        return listeners == ENDED;
    }

    /** Throws what it ended with, if anything, as a new exception with the calling thread's stack. */
    public final void throwIfFailed() {
        if (failure instanceof JobFailedException) {
            throw new JobFailedException(failure.rank(), Words.reason(failure), failure.getCause());
        } else if (failure != null) {
            throw new OperationFailedException(failure.rank(), Words.reason(failure), failure.getCause());
        }
    }

    /** Does nothing after the end, since a job that fails and a caller who sees that may both come here. */
    public final void end(@Nullable HorovodException outcome) {
        if (!isDone()) {
            failure = outcome;
            beforeEnd();
            for (Listener each = LISTENERS.getAndSet(this, ENDED); each != null; each = each.next) {
                each.action.run();
            }
        }
    }

    void beforeEnd() {}

    /** Runs {@code action} at the end, or now if that has been. */
    @SuppressWarnings("ReferenceEquality")
    public final void whenDone(Runnable action) {
        for (Listener head = listeners; head != ENDED; head = listeners) {
            if (LISTENERS.compareAndSet(this, head, new Listener(action, head))) {
                return;
            }
        }
        action.run();
    }

    /** Unparks a thread at the end. A loop of timed waits does not pile up listeners. */
    public final void unparkWhenDone(Thread waiter) {
        if (!waiter.equals(lastWaiter)) {
            lastWaiter = waiter;
            whenDone(() -> LockSupport.unpark(waiter));
        }
    }
}
