package io.github.horovod4j.examples.data;

import java.nio.file.Path;

/** A data file that cannot be used. The message is one line, which names the file and says what to do. */
public final class DataException extends Exception {
    private static final long serialVersionUID = 1L;

    DataException(Path path, String problem, String remedy) {
        super(path + " " + problem + ". " + remedy + ".");
    }
}
