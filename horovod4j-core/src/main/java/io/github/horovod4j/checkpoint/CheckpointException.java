package io.github.horovod4j.checkpoint;

import io.github.horovod4j.internal.checkpoint.FormatException;
import io.github.horovod4j.internal.text.Words;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Tensors could not be saved or loaded. The message names the file and the reason. */
public final class CheckpointException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Creates a failure. */
    public CheckpointException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }

    static CheckpointException cannot(String verb, Path path, IOException cause) {
        // The message of some of these is only a path, and their class is the reason.
        String reason = cause instanceof FileSystemException failure && failure.getReason() == null
                ? cause.getClass().getSimpleName() + " for " + failure.getFile()
                : Words.reason(cause);
        return new CheckpointException("Cannot " + verb + " " + path + ": " + reason + ".", cause);
    }

    boolean isDamage() {
        return getCause() instanceof FormatException;
    }
}
