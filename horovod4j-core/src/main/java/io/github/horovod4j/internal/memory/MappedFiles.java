package io.github.horovod4j.internal.memory;

import java.io.IOException;
import java.nio.channels.ClosedByInterruptException;

/** Maps files on threads that are the program's. An interrupt closes a file's channel, and must not end a job so. */
public final class Uninterruptibly {
    /** Brief work that opens its own channels, and so can be done again. */
    @FunctionalInterface
    public interface Mapping<T> {
        T make() throws IOException;
    }

    private Uninterruptibly() {}

    /** Returns what the work makes, and leaves the thread interrupted if it was, before or meanwhile. */
    public static <T> T map(Mapping<T> mapping) throws IOException {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return mapping.make();
                } catch (ClosedByInterruptException e) {
                    interrupted |= Thread.interrupted();
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
