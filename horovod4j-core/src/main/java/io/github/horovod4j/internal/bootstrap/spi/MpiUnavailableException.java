package io.github.horovod4j.internal.bootstrap.spi;

/** MPI cannot carry a job. The message completes "MPI cannot be used, because ...", and has no full stop. */
public final class MpiUnavailableException extends Exception {
    private static final long serialVersionUID = 1L;

    public MpiUnavailableException(String why) {
        super(why);
    }
}
