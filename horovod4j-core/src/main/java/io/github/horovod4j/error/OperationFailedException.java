package io.github.horovod4j.error;

import org.jspecify.annotations.Nullable;

/**
 * One operation failed, on every rank that called it: the ranks disagreed about it, or one passed a bad argument.
 * The job goes on. Its tensors are untouched, unless it was a user-defined reduction
 * that threw part of the way through.
 */
public final class OperationFailedException extends HorovodException {
    private static final long serialVersionUID = 1L;

    /** Creates a failure that {@code rank} caused. */
    public OperationFailedException(int rank, String message, @Nullable Throwable cause) {
        super(rank, message, cause);
    }
}
