package io.github.horovod4j.internal.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;

/**
 * A JSON array on disk that is whole at every moment, so that it can be read after a kill.
 *
 * <p>The closing bracket stands far ahead, and elements are written into the blanks before it. A kill can cut a write
 * short, but only between pages, and no element that fits in a page straddles two. A full disk shows while blanks are
 * being added, which harms nothing.
 */
final class TraceFile implements Closeable {
    private static final int PAGE_BYTES = 4096;
    private static final byte[] BLANKS =
            (" ".repeat(PAGE_BYTES - 1) + "\n").repeat(16).getBytes(UTF_8);

    /** Not a channel, which an interrupt would close. */
    private final RandomAccessFile file;

    private final ByteArrayOutputStream unwritten = new ByteArrayOutputStream();
    private long writtenBytes;
    private long bracketAt;

    TraceFile(Path path, String firstElement) throws IOException {
        file = new RandomAccessFile(path.toFile(), "rw");
        try {
            byte[] whole = ("[\n" + firstElement + "]").getBytes(UTF_8);
            file.setLength(0);
            file.write(whole);
            writtenBytes = whole.length - 1L;
            bracketAt = writtenBytes;
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    void add(String element) {
        byte[] bytes = (",\n" + element).getBytes(UTF_8);
        int restOfPage = PAGE_BYTES - (int) ((writtenBytes + unwritten.size()) % PAGE_BYTES);
        if (bytes.length > restOfPage) {
            unwritten.write(BLANKS, 0, restOfPage);
        }
        unwritten.writeBytes(bytes);
    }

    void flush() throws IOException {
        long endBytes = writtenBytes + unwritten.size();
        if (endBytes > bracketAt) {
            moveBracketPast(endBytes + endBytes / 8);
        }
        file.seek(writtenBytes);
        file.write(unwritten.toByteArray());
        unwritten.reset();
        writtenBytes = endBytes;
    }

    private void moveBracketPast(long position) throws IOException {
        file.seek(file.length());
        while (file.getFilePointer() <= position + 1) {
            file.write(BLANKS);
        }
        long newBracketAt = file.getFilePointer() - 2;
        // Between these two bytes the bracket is missing, which trace viewers accept.
        put(' ', bracketAt);
        put(']', newBracketAt);
        bracketAt = newBracketAt;
    }

    private void put(char character, long position) throws IOException {
        file.seek(position);
        file.write(character);
    }

    /** Drops the blanks, and whatever has not been flushed. */
    @Override
    public void close() throws IOException {
        try (file) {
            file.setLength(writtenBytes);
            file.seek(writtenBytes);
            file.write("\n]\n".getBytes(UTF_8));
        }
    }
}
