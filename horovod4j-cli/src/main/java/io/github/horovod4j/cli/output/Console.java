package io.github.horovod4j.cli.output;

import java.io.ByteArrayOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** The launcher's standard output and error, which all ranks share. Thread-safe. */
public final class Console {
    // Not System.out, which would hide that its reader has gone.
    private final OutputStream out = new FileOutputStream(FileDescriptor.out);
    private final OutputStream err = new FileOutputStream(FileDescriptor.err);
    private final boolean tagsOutput;

    private Console(boolean tagsOutput) {
        this.tagsOutput = tagsOutput;
    }

    public static Console taggingAll() {
        return new Console(true);
    }

    /** For a job in which one rank prints a report. */
    public static Console taggingErrorsOnly() {
        return new Console(false);
    }

    public LineTagger stdoutOf(int rank) {
        return new LineTagger(tagsOutput ? "[" + rank + "]<stdout>:" : "", lines -> write(lines, out));
    }

    public LineTagger stderrOf(int rank) {
        return new LineTagger("[" + rank + "]<stderr>:", lines -> write(lines, err));
    }

    /** Prints a message of the launcher's own. */
    public synchronized void report(String message) {
        System.err.println("horovod4j: " + message);
    }

    /** One lock covers both streams, because they are often the same pipe. */
    private synchronized void write(ByteArrayOutputStream lines, OutputStream stream) throws IOException {
        lines.writeTo(stream);
    }
}
