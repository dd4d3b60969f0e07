package io.github.horovod4j.jna.mpi;

import io.github.horovod4j.error.JobFailedException;
import org.jspecify.annotations.Nullable;

/** Watches how a thread ends, and changes nothing about it: what it throws goes on to the handler that it had. */
final class ThreadOutcome {
    private final Thread thread;
    private volatile @Nullable Throwable thrown;

    ThreadOutcome(Thread thread) {
        this.thread = thread;
        Thread.UncaughtExceptionHandler next = thread.getUncaughtExceptionHandler();
        thread.setUncaughtExceptionHandler((dying, error) -> {
            thrown = error;
            next.uncaughtException(dying, error);
        });
    }

    boolean threw() {
        return thrown != null;
    }

    /** Tells whether the thread died of a failure that a rank other than {@code rank} caused. */
    boolean blamesAnother(int rank) {
        return thrown instanceof JobFailedException failure && failure.rank() != rank;
    }

    boolean hasEnded() {
        return !thread.isAlive();
    }
}
