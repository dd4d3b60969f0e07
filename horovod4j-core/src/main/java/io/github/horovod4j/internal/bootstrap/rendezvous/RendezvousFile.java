package io.github.horovod4j.internal.bootstrap.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.horovod4j.internal.settings.SettingTable;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/**
 * Where rank 0 leaves the rendezvous's address and secret, for ranks that share a folder with it and nothing else. Only
 * its owner can read the file, and a rank trusts no file that another user could have written.
 */
public final class RendezvousFile {
    private static final long RETRY_NANOS = Duration.ofMillis(20).toNanos();

    private final Path folder;
    private final String name;

    /** Names the file after {@code key}, which all ranks of one job know and no other job has. */
    public RendezvousFile(Path folder, String key) {
        this.folder = folder;
        name = "horovod4j-" + UUID.nameUUIDFromBytes(key.getBytes(UTF_8));
    }

    public Path path() {
        return folder.resolve(name);
    }

    /** The file appears whole or not at all. */
    public void write(Endpoint rendezvous) throws IOException {
        Path draft = createPrivateFile();
        try {
            Files.write(
                    draft,
                    List.of(
                            String.join(",", rendezvous.hosts()),
                            Integer.toString(rendezvous.port()),
                            rendezvous.secret()));
            Files.move(draft, path(), StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** Waits for the file, and returns nothing if the time runs out or the thread is interrupted first. */
    public Optional<Endpoint> await(Duration timeout) throws IOException {
        long deadlineNanos = System.nanoTime() + timeout.toNanos();
        while (!isListed()) {
            if (System.nanoTime() - deadlineNanos > 0 || Thread.currentThread().isInterrupted()) {
                return Optional.empty();
            }
            LockSupport.parkNanos(RETRY_NANOS);
        }
        requirePrivate();
        List<String> lines =
                new String(Files.readAllBytes(path()), UTF_8).lines().toList();
        try {
            if (lines.size() == 3 && !lines.get(2).isEmpty()) {
                return Optional.of(new Endpoint(
                        SettingTable.RENDEZVOUS_HOST.parse(lines.get(0), "in the file"),
                        SettingTable.RENDEZVOUS_PORT.parse(lines.get(1), "in the file"),
                        lines.get(2)));
            }
        } catch (IllegalArgumentException mayQuoteTheSecret) {
            // It is refused below.
        }
        throw new IOException("it holds no rendezvous");
    }

    public void delete() throws IOException {
        Files.deleteIfExists(path());
    }

    /** NFS remembers for many seconds that a name was missing, but checks again when its folder is listed. */
    private boolean isListed() throws IOException {
        try (DirectoryStream<Path> matches = Files.newDirectoryStream(Files.createDirectories(folder), name)) {
            return matches.iterator().hasNext();
        }
    }

    /** Compares with a file of our own, because a container's user often has no name to compare. */
    private void requirePrivate() throws IOException {
        Path own = createPrivateFile();
        try {
            PosixFileAttributes expected = Files.readAttributes(own, PosixFileAttributes.class);
            PosixFileAttributes found =
                    Files.readAttributes(path(), PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
            if (!found.owner().equals(expected.owner()) || !found.permissions().equals(expected.permissions())) {
                throw new IOException("it is not this user's alone");
            }
        } finally {
            Files.delete(own);
        }
    }

    /** The JDK lets only the owner read and write a temporary file. */
    private Path createPrivateFile() throws IOException {
        return Files.createTempFile(Files.createDirectories(folder), name, ".tmp");
    }
}
