package io.github.horovod4j.error;

import org.jspecify.annotations.Nullable;

/**
 * The job is over, on every rank: a rank was lost, left early, stalled or aborted. Tensors that were in flight hold
 * undefined values, and every later call fails with the same first cause.
 */
public final class JobFailedException extends HorovodException {
    private static final long serialVersionUID = 1L;

    /** Creates a failure that {@code rank} caused. */
    public JobFailedException(int rank, String message, @Nullable Throwable cause) {
        super(rank, message, cause);
    }
}
