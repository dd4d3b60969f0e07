package io.github.horovod4j.internal.memory;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;

/** Files that stand for memory. */
public final class MappedFiles {
    /** The JDK keeps a direct buffer of a write's size for each thread that writes. */
    private static final int WRITE_BYTES = 64 * 1024;

    /** Brief work that opens its own channels, and so can be done again. */
    @FunctionalInterface
    public interface Work<T> {
        T run() throws IOException;
    }

    private MappedFiles() {}

    /**
     * Runs work on a thread that may be the program's. An interrupt closes a file's channel, and must not end a job so.
     * The thread stays interrupted if it was, before or meanwhile.
     */
    public static <T> T uninterruptibly(Work<T> work) throws IOException {
        boolean interrupted = Thread.interrupted();
        try {
            while (true) {
                try {
                    return work.run();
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

    /** Fills an empty file with zeros. A sparse one on a full tmpfs would fail later, and with a crash. */
    public static void reserve(FileChannel file, int bytes) throws IOException {
        ByteBuffer zeros = ByteBuffer.allocate(WRITE_BYTES);
        for (int left = bytes; left > 0; ) {
            left -= file.write(zeros.clear().limit(Math.min(left, WRITE_BYTES)));
        }
    }

    /** Maps the start of a file until the buffer is collected, which {@link OffHeapUsage} sees to. */
    public static ByteBuffer map(FileChannel file, FileChannel.MapMode mode, int bytes) throws IOException {
        return OffHeapUsage.track(file.map(mode, 0, bytes), true);
    }
}
