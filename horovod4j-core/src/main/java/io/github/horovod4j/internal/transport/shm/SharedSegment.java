package io.github.horovod4j.internal.transport.shm;

import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.memory.MappedFiles;
import io.github.horovod4j.internal.memory.OffHeapUsage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A mapping that two processes share, and that cannot outlive them.
 *
 * <p>Its file is unlinked as it is opened, while still empty. The other process reaches it through the creator's
 * descriptor in {@code /proc}, which the kernel allows only to the same user. A random token in the file proves that
 * both see the same memory, which host names and machine ids cannot: containers share those.
 *
 * <p>Java 17 cannot unmap, so the last side to close frees the pages by truncating the file. Touching them after that
 * would crash a JVM. So each side locks one byte for as long as it may do so, which the kernel undoes if it dies.
 */
public final class SharedSegment implements AutoCloseable {
    private static final Path FOLDER = Path.of("/dev/shm");
    private static final Path OWN_DESCRIPTORS = Path.of("/proc/self/fd");
    private static final int TOKEN_AREA_BYTES = 128;

    // The bytes that the two sides lock.
    private static final int CREATOR = 0;
    private static final int ATTACHER = 1;

    /** How the other process finds a segment. */
    public record Handle(long processId, int descriptor, long token) {}

    private final FileChannel file;
    private final FileLock inUse;
    private final ByteBuffer region;
    private final Handle handle;

    private SharedSegment(FileChannel file, int side, int regionBytes, Handle handle) throws IOException {
        this.file = file;
        this.handle = handle;
        // Locked first, so that the size cannot change after it has been checked.
        FileLock lock = tryLock(side);
        int bytes = TOKEN_AREA_BYTES + regionBytes;
        OffHeapUsage.collectIfDue(bytes);
        ByteBuffer whole = lock != null && file.size() == bytes
                ? MappedFiles.map(file, FileChannel.MapMode.READ_WRITE, bytes)
                : null;
        if (lock == null || whole == null || whole.getLong(0) != handle.token) {
            throw new IOException("the segment is not the one that the peer described");
        }
        inUse = lock;
        region = whole.slice(TOKEN_AREA_BYTES, regionBytes);
    }

    /** Returns the free space for segments, or nothing where they cannot be made. */
    public static OptionalLong freeBytes() {
        boolean usable = Files.isDirectory(OWN_DESCRIPTORS) && Files.isWritable(FOLDER);
        return usable ? OptionalLong.of(FOLDER.toFile().getUsableSpace()) : OptionalLong.empty();
    }

    /** Creates a zeroed segment. The peer can attach for as long as it is open. */
    public static SharedSegment create(int regionBytes) throws IOException {
        long token = new SecureRandom().nextLong();
        return MappedFiles.uninterruptibly(() -> create(regionBytes, token));
    }

    private static SharedSegment create(int regionBytes, long token) throws IOException {
        FileChannel file = FileChannel.open(
                FOLDER.resolve(fileName(token)),
                Set.of(
                        StandardOpenOption.CREATE_NEW,
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE,
                        StandardOpenOption.DELETE_ON_CLOSE),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            MappedFiles.reserve(file, TOKEN_AREA_BYTES + regionBytes);
            file.write(ByteBuffer.allocate(Long.BYTES).putLong(0, token), 0);
            return new SharedSegment(
                    file,
                    CREATOR,
                    regionBytes,
                    new Handle(ProcessHandle.current().pid(), descriptorOf(token), token));
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    /** Maps another process's segment, or throws if this process cannot see it. */
    public static SharedSegment attach(Handle handle, int regionBytes) throws IOException {
        Path descriptor = Path.of("/proc/" + handle.processId + "/fd/" + handle.descriptor);
        if (!leadsTo(descriptor, handle.token)) {
            throw new IOException("the peer runs as another user or in another container");
        }
        return MappedFiles.uninterruptibly(() -> {
            FileChannel file = FileChannel.open(descriptor, StandardOpenOption.READ, StandardOpenOption.WRITE);
            try {
                return new SharedSegment(file, ATTACHER, regionBytes, handle);
            } catch (IOException | RuntimeException e) {
                file.close();
                throw e;
            }
        });
    }

    private @Nullable FileLock tryLock(long side) throws IOException {
        try {
            return file.tryLock(side, 1, false);
        } catch (OverlappingFileLockException heldInThisJvm) {
            return null;
        }
    }

    private static int descriptorOf(long token) throws IOException {
        try (Stream<Path> descriptors = Files.list(OWN_DESCRIPTORS)) {
            Path found = descriptors
                    .filter(descriptor -> leadsTo(descriptor, token))
                    .findAny()
                    .orElseThrow(() -> new IOException("the segment is missing from " + OWN_DESCRIPTORS));
            return Integer.parseInt(found.getFileName().toString());
        }
    }

    private static boolean leadsTo(Path descriptor, long token) {
        try {
            return Files.readSymbolicLink(descriptor).toString().contains(fileName(token));
        } catch (IOException closedOrForbidden) {
            return false;
        }
    }

    private static String fileName(long token) {
        return "horovod4j-" + Long.toHexString(token);
    }

    public ByteBuffer region() {
        return region;
    }

    public Handle handle() {
        return handle;
    }

    /** Promises that this side will never touch the region again. */
    @Override
    public void close() {
        if (!file.isOpen()) {
            return;
        }
        try (file) {
            // Each side unlocks before it looks, so at least one of the two finds the other gone.
            inUse.release();
            if (tryLock(inUse.position() == CREATOR ? ATTACHER : CREATOR) != null) {
                MappedFiles.uninterruptibly(() -> file.truncate(0));
            }
        } catch (IOException e) {
            Log.debug("Closing a shared segment failed: " + e);
        }
    }
}
