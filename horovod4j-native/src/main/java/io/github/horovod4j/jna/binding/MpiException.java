package io.github.horovod4j.jna.binding;

import org.jspecify.annotations.Nullable;

/** An MPI call returned an error. */
public final class MpiException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public MpiException(String call, String error, @Nullable Throwable cause) {
        super(call + " failed (" + error.strip() + ")", cause);
    }
}
