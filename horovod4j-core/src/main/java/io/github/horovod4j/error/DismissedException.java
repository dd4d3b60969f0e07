package io.github.horovod4j.error;

/**
 * This worker is no longer part of its elastic job: it was told to stop, its host was withdrawn, or it was given up for
 * lost. The program should clean up and end.
 */
public final class DismissedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Creates the exception. It has no stack trace, since it reports no fault of the program. */
    public DismissedException(String message) {
        super(message, null, true, false);
    }
}
