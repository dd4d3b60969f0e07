package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.text.Words;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The ways in which a caller learns that its request has ended: by asking, by waiting or by a future. Thread-safe. */
public final class Waiter {
    /** Fewer calls fit the cache whole, and slices would only cost them round trips. */
    private static final int CALLS_IN_A_FLOOD = 1024;

    private static final int CALLS_PER_SLICE = 256;
    private static final long CATCH_UP_NANOS = 1_000_000;

    private final Driver driver;
    private final Callers callers;
    private final Executor worker;
    private final Consumer<Throwable> abort;

    /** It only sets the pace, so a race, or ranks that differ in it, cost only time. */
    private long callsSinceAwait;

    Waiter(Driver driver, Callers callers, Executor worker, Consumer<Throwable> abort) {
        this.driver = driver;
        this.callers = callers;
        this.worker = worker;
        this.abort = abort;
    }

    /** Tells whether a request has ended. One that has not is hurried, since somebody is looking. */
    public boolean poll(Request request) {
        if (!request.isDone()) {
            driver.summon();
        }
        return request.isDone();
    }

    /**
     * Gets an async call going. A caller that is far ahead of the engine stops now and then to help it catch up, so
     * that a flood of calls runs in slices that fit the processor's cache. Ranks stop at the same calls.
     */
    void keepPace(Request request, long pendingCalls) {
        long number = ++callsSinceAwait;
        if (number < CALLS_IN_A_FLOOD || number % CALLS_PER_SLICE != 0 || pendingCalls < CALLS_PER_SLICE / 2) {
            driver.nudge();
            return;
        }
        long startNanos = System.nanoTime();
        driver.help(request, startNanos, CATCH_UP_NANOS);
        if (!request.isDone()) {
            request.parkBriefly(CATCH_UP_NANOS - (System.nanoTime() - startNanos));
        }
    }

    public void await(Request request) {
        await(request, Long.MAX_VALUE);
    }

    /** Returns whether the request ended in time, and throws if it failed. */
    public boolean await(Request request, long timeoutNanos) {
        callers.arrive();
        callsSinceAwait = 0;
        if (!request.isDone()) {
            long startNanos = System.nanoTime();
            driver.help(request, startNanos, timeoutNanos);
            if (!request.isDone()) {
                park(
                        request,
                        timeoutNanos == Long.MAX_VALUE
                                ? timeoutNanos
                                : timeoutNanos - (System.nanoTime() - startNanos));
            }
        }
        if (!request.isDone() && Thread.interrupted()) {
            // An operation cannot be taken back, so the only way to let go of its tensor is to end the job.
            abort.accept(new InterruptedException(Thread.currentThread().getName()
                    + " was interrupted while it waited for " + Words.operation(request.name())));
            while (!request.isDone()) {
                Thread.interrupted();
                request.parkUntilDone(Long.MAX_VALUE);
            }
            Thread.currentThread().interrupt();
        }
        if (!request.isDone()) {
            return false;
        }
        request.throwIfFailed();
        return true;
    }

    private void park(Request request, long timeoutNanos) {
        if (timeoutNanos == Long.MAX_VALUE) {
            callers.waitFor(request);
        }
        request.parkUntilDone(timeoutNanos);
        callers.stopWaiting();
    }

    /** Returns a new future that a worker thread completes with {@code result}, or with the request's failure. */
    public <T> CompletableFuture<T> future(Request request, Supplier<T> result) {
        CompletableFuture<T> future = new CompletableFuture<>();
        Runnable complete = () -> {
            try {
                request.throwIfFailed();
                future.complete(result.get());
            } catch (RuntimeException e) {
                future.completeExceptionally(e);
            }
        };
        if (request.isDone()) {
            complete.run();
        } else {
            request.whenDone(() -> {
                // A callback may make calls, on a thread that has made none yet.
                Runnable release = callers.hold();
                worker.execute(() -> {
                    complete.run();
                    release.run();
                });
            });
            driver.summon();
        }
        return future;
    }
}
