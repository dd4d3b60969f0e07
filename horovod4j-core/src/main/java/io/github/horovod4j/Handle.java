package io.github.horovod4j;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.text.Words;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/**
 * An operation that is under way. Leave its tensor alone until it is done; after that, in success or failure, the
 * library never touches the tensor again. Any thread may use a handle, any number of times.
 *
 * @param <T> the result
 */
public final class Handle<T> {
    private final Job job;
    private final Request request;
    private final Function<Request, T> maker;

    Handle(Job job, Request request, Function<Request, T> maker) {
        this.job = job;
        this.request = request;
        this.maker = maker;
    }

    /**
     * Waits for the result. Interrupting the wait aborts the job, since nothing else can free the tensor.
     *
     * @throws OperationFailedException if this operation alone failed
     * @throws JobFailedException if the job did
     */
    public T await() {
        job.threads().await(request);
        return result();
    }

    /**
     * Waits as {@link #await()} does, but no longer than {@code timeout}.
     *
     * @throws TimeoutException if the time is up; the operation is then still pending, and can be awaited again
     */
    public T await(Duration timeout) throws TimeoutException {
        long timeoutNanos = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
        if (!job.threads().await(request, timeoutNanos)) {
            throw new TimeoutException(Words.operation(request.name()) + " is still pending on rank "
                    + job.placement().rank() + " after " + Words.seconds(timeoutNanos) + ".");
        }
        return result();
    }

    /** Tells whether the operation has ended, in success or failure. */
    public boolean isDone() {
        return job.threads().poll(request);
    }

    /**
     * Returns a new future of the result. A worker thread completes it, and so runs its callbacks, never the
     * coordinator. Cancelling or completing the future does not affect the operation.
     */
    public CompletableFuture<T> toCompletableFuture() {
        return job.threads().future(request, this::result);
    }

    private T result() {
        return maker.apply(request);
    }
}
