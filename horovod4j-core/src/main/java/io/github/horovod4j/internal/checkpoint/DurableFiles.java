package io.github.horovod4j.internal.checkpoint;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.UUID;
import java.util.function.Consumer;

/** Makes files that appear whole or not at all and stay after a loss of power, and reads them back. */
public final class DurableFiles {
    public static final String PARTIAL_SUFFIX = ".partial";

    private static final int PIECE_BYTES = 1 << 18;

    /** Fills a new file. */
    @FunctionalInterface
    public interface Content {
        void writeTo(FileChannel file) throws IOException;
    }

    private DurableFiles() {}

    public static void write(Path target, Content content) throws IOException {
        Path partial = target.resolveSibling(target.getFileName() + "." + UUID.randomUUID() + PARTIAL_SUFFIX);
        try {
            try (FileChannel file =
                    FileChannel.open(partial, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
                content.writeTo(file);
                file.force(true);
            }
            Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
        }
        forceEntryOf(target);
    }

    public static void writeFully(FileChannel file, ByteBuffer bytes) throws IOException {
        while (bytes.hasRemaining()) {
            file.write(bytes);
        }
    }

    /** Fills a buffer from its start to its limit, and returns it ready to be read as little-endian. */
    public static ByteBuffer read(FileChannel file, long positionBytes, ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (file.read(buffer, positionBytes + buffer.position()) < 0) {
                throw new FormatException("it is cut short, at " + file.size() + " bytes");
            }
        }
        return buffer.flip().order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Shows a stretch of a file to {@code reader}, a piece at a time. */
    public static void scan(FileChannel file, long fromBytes, long toBytes, Consumer<ByteBuffer> reader)
            throws IOException {
        ByteBuffer piece = ByteBuffer.allocate((int) Math.max(0, Math.min(PIECE_BYTES, toBytes - fromBytes)));
        for (long at = fromBytes; at < toBytes; at += PIECE_BYTES) {
            reader.accept(read(file, at, piece.clear().limit((int) Math.min(PIECE_BYTES, toBytes - at))));
        }
    }

    public static void createFolder(Path folder) throws IOException {
        Path parent = folder.toAbsolutePath().getParent();
        if (parent != null && !Files.isDirectory(folder)) {
            createFolder(parent);
            Files.createDirectories(folder);
            forceEntryOf(folder);
        }
    }

    /** A name is durable only once its folder is. */
    private static void forceEntryOf(Path path) throws IOException {
        try (FileChannel folder = FileChannel.open(path.toAbsolutePath().getParent())) {
            folder.force(true);
        } catch (AccessDeniedException cannotBeOpened) {
            // Windows opens no folder, and offers no other way.
        }
    }
}
