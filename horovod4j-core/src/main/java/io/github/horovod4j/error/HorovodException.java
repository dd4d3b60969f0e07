package io.github.horovod4j.error;

import org.jspecify.annotations.Nullable;

/** A failure that names the rank it came from. */
public abstract sealed class HorovodException extends RuntimeException
        permits OperationFailedException, JobFailedException {
    private static final long serialVersionUID = 1L;

    private final int rank;

    HorovodException(int rank, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.rank = rank;
    }

    /** Returns the rank to look at first, counted within the whole job. */
    public final int rank() {
        return rank;
    }
}
