package io.github.horovod4j.internal.checkpoint;

import java.io.IOException;

/** A file could be read, but its bytes are not what they should be. */
public final class FormatException extends IOException {
    private static final long serialVersionUID = 1L;

    public FormatException(String reason) {
        super(reason);
    }
}
