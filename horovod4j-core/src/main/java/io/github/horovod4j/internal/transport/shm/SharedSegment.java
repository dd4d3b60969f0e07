package io.github.horovod4j.internal.transport.shm;

import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.memory.Uninterruptibly;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A mapping that two processes share, and that cannot outlive them.
 *
 * <p>Its file is unlinked as it is opened, while still empty. The other process reaches it through the creator's
 * descriptor in {@code /proc}, which the kernel allows only to the same user. A random token in the file proves that
 * both see the same memory, which host names and machine ids cannot: containers share those.
 */
public final class SharedSegment implements AutoCloseable {
    private static final Path FOLDER = Path.of("/dev/shm");
    private static final Path OWN_DESCRIPTORS = Path.of("/proc/self/fd");
    private static final int TOKEN_AREA_BYTES = 128;

    /** How the other process finds a segment. */
    public record Handle(long processId, int descriptor, long token) {}

    private final FileChannel file;
    private final ByteBuffer region;
    private final Handle handle;

    private SharedSegment(FileChannel file, ByteBuffer region, Handle handle) {
        this.file = file;
        this.region = region;
        this.handle = handle;
    }

    /** Returns the free space for segments, or nothing where they cannot be made. */
    public static OptionalLong freeBytes() {
        boolean usable = Files.isDirectory(OWN_DESCRIPTORS) && Files.isWritable(FOLDER);
        return usable ? OptionalLong.of(FOLDER.toFile().getUsableSpace()) : OptionalLong.empty();
    }

    /** Creates a zeroed segment. Close it once the peer has answered; the region stays valid. */
    public static SharedSegment create(int regionBytes) throws IOException {
        long token = new SecureRandom().nextLong();
        return Uninterruptibly.map(() -> create(regionBytes, token));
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
            // Writing reserves every page now. A sparse file would fail later, with a crash instead of an exception.
            ByteBuffer contents =
                    ByteBuffer.allocate(TOKEN_AREA_BYTES + regionBytes).putLong(0, token);
            while (contents.hasRemaining()) {
                file.write(contents);
            }
            Handle handle = new Handle(ProcessHandle.current().pid(), descriptorOf(token), token);
            return new SharedSegment(file, map(file, regionBytes, token), handle);
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    /** Maps another process's segment, or throws if this process cannot see it. */
    public static ByteBuffer attach(Handle handle, int regionBytes) throws IOException {
        Path descriptor = Path.of("/proc/" + handle.processId + "/fd/" + handle.descriptor);
        if (!leadsTo(descriptor, handle.token)) {
            throw new IOException("the peer runs as another user or in another container");
        }
        return Uninterruptibly.map(() -> {
            try (FileChannel file = FileChannel.open(descriptor, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                return map(file, regionBytes, handle.token);
            }
        });
    }

    private static ByteBuffer map(FileChannel file, int regionBytes, long token) throws IOException {
        if (file.size() == (long) TOKEN_AREA_BYTES + regionBytes) {
            ByteBuffer whole = file.map(FileChannel.MapMode.READ_WRITE, 0, file.size());
            if (whole.getLong(0) == token) {
                return whole.slice(TOKEN_AREA_BYTES, regionBytes);
            }
        }
        throw new IOException("the segment is not the one that the peer described");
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

    @Override
    public void close() {
        try {
            file.close();
        } catch (IOException e) {
            Log.debug("Closing a shared segment failed: " + e);
        }
    }
}
