package io.github.horovod4j.cli.output;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.function.Supplier;

/**
 * Cuts one stream of bytes into lines, and puts a tag before each. A line ends with LF, CR or CRLF, so progress bars
 * show as they move. Nothing is decoded. Thread-safe.
 */
public final class LineTagger {
    /** A longer line is broken, which bounds memory. */
    static final int MAX_LINE_BYTES = 1 << 20;

    private static final int MAX_UTF8_CONTINUATION_BYTES = 3;

    /** Takes whole lines, and keeps them together. */
    interface Sink {
        void write(ByteArrayOutputStream lines) throws IOException;
    }

    private final Supplier<String> tags;
    private final Sink sink;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final ByteArrayOutputStream wholeLines = new ByteArrayOutputStream();
    private byte previous;

    LineTagger(Supplier<String> tags, Sink sink) {
        this.tags = tags;
        this.sink = sink;
    }

    /** Passes on the lines that the first {@code length} bytes complete, and holds the rest. */
    synchronized void accept(byte[] bytes, int length) throws IOException {
        int start = 0;
        for (int i = 0; i < length; i++) {
            byte current = bytes[i];
            if (current == '\n' && previous == '\r') {
                wholeLines.write(current);
                start = i + 1;
            } else if (current == '\n' || current == '\r') {
                line.write(bytes, start, i - start);
                endLine(current);
                start = i + 1;
            } else if (breaksBefore(current, line.size() + i - start)) {
                line.write(bytes, start, i - start);
                endLine('\n');
                start = i;
            }
            previous = current;
        }
        line.write(bytes, start, length - start);
        flush();
    }

    /** Ends the last line if the stream did not, so that whatever comes next starts a line of its own. */
    synchronized void finish() throws IOException {
        if (line.size() > 0) {
            endLine('\n');
        } else if (previous == '\r') {
            wholeLines.write('\n');
        }
        previous = '\n';
        flush();
    }

    /** Lets a line run a little over, rather than cut a UTF-8 character in two. */
    private static boolean breaksBefore(byte next, int lineBytes) {
        boolean insideCharacter = (next & 0xC0) == 0x80;
        return lineBytes >= MAX_LINE_BYTES + (insideCharacter ? MAX_UTF8_CONTINUATION_BYTES : 0);
    }

    private void endLine(int ending) throws IOException {
        wholeLines.writeBytes(tags.get().getBytes(US_ASCII));
        line.writeTo(wholeLines);
        wholeLines.write(ending);
        line.reset();
    }

    private void flush() throws IOException {
        if (wholeLines.size() > 0) {
            sink.write(wholeLines);
            wholeLines.reset();
        }
    }
}
