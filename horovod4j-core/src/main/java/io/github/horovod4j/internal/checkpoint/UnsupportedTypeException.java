package io.github.horovod4j.internal.checkpoint;

import java.io.IOException;

/** No {@code DataType} holds one tensor's values. The rest of its file can still be read. */
public final class UnsupportedTypeException extends IOException {
    private static final long serialVersionUID = 1L;

    UnsupportedTypeException(String whatItIs) {
        super("the tensor is " + whatItIs);
    }
}
