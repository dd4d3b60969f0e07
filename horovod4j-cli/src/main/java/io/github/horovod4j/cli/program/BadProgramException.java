package io.github.horovod4j.cli.program;

/** What the user asked to run cannot be run. The message says why, and no rank has started. */
public final class BadProgramException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public BadProgramException(String message) {
        super(message);
    }

    BadProgramException(String message, Throwable cause) {
        super(message, cause);
    }
}
