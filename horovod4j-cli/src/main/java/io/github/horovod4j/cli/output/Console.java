package io.github.horovod4j.cli.output;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;

/** The launcher's standard output and error, which all ranks share. Thread-safe. */
public final class Console {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("EEE MMM ppd HH:mm:ss yyyy", Locale.US);

    private final Set<Output> tagged;
    private final OutputStyle style;
    private final int rankDigits;

    private Console(Set<Output> tagged, OutputStyle style, int rankCount) {
        this.tagged = tagged;
        this.style = style;
        rankDigits = Integer.toString(rankCount - 1).length();
    }

    public static Console taggingAll(OutputStyle style, int rankCount) {
        return new Console(Set.of(Output.STDOUT, Output.STDERR), style, rankCount);
    }

    /** For a job in which one rank prints a report. */
    public static Console taggingErrorsOnly() {
        return new Console(Set.of(Output.STDERR), OutputStyle.PLAIN, 1);
    }

    /** For mpirun, which tags its ranks' lines itself. */
    public static Console taggingNothing() {
        return new Console(Set.of(), OutputStyle.PLAIN, 1);
    }

    public LineTagger stdoutOf(int rank) throws IOException {
        return tagger(rank, "stdout", Output.STDOUT);
    }

    public LineTagger stderrOf(int rank) throws IOException {
        return tagger(rank, "stderr", Output.STDERR);
    }

    private LineTagger tagger(int rank, String streamName, Output stream) throws IOException {
        String tag = !tagged.contains(stream) ? "" : "[" + rank + "]<" + streamName + ">:";
        Supplier<String> tags =
                style.timestamps() ? () -> TIME.format(ZonedDateTime.now(ZoneId.systemDefault())) + tag : () -> tag;
        if (style.folder().isEmpty()) {
            return new LineTagger(tags, lines -> write(lines, stream));
        }
        String folder = String.format(Locale.ROOT, "rank.%0" + rankDigits + "d", rank);
        Output copy = Output.toFile(
                Files.createDirectories(style.folder().get().resolve(folder)).resolve(streamName));
        return new LineTagger(tags, lines -> {
            copy(lines, copy);
            write(lines, stream);
        });
    }

    /** Prints a message of the launcher's own. */
    public synchronized void report(String message) {
        System.err.println("horovod4j: " + message);
    }

    /** One lock covers both streams, because they are often the same pipe. */
    private synchronized void write(ByteArrayOutputStream lines, OutputStream stream) throws IOException {
        lines.writeTo(stream);
    }

    private static void copy(ByteArrayOutputStream lines, Output file) {
        try {
            if (!file.hasFailed()) {
                lines.writeTo(file);
            }
        } catch (IOException reported) {
            // A full disk ends the file, and not the job.
        }
    }
}
