package io.github.horovod4j.internal.checkpoint;

import com.google.gson.JsonParseException;
import io.github.horovod4j.internal.text.Words;
import java.io.IOException;

/** A file could be read, but its bytes are not what they should be. */
public final class FormatException extends IOException {
    private static final long serialVersionUID = 1L;

    public FormatException(String reason) {
        super(reason);
    }

    /** Says why JSON could not be read, without Gson's advice on its own settings. */
    static String reasonOf(Throwable error) {
        Throwable cause = error instanceof JsonParseException && error.getCause() != null ? error.getCause() : error;
        return Words.reason(cause).lines().findFirst().orElse("").replaceFirst("^Use JsonReader.* to accept ", "");
    }
}
