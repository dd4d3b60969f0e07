package io.github.horovod4j.checkpoint;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.checkpoint.DurableFiles;
import io.github.horovod4j.internal.checkpoint.Header;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * The last few checkpoints of one model. A checkpoint appears whole and on the disk or not at all, and only then is an
 * older one deleted, so a crash or a full disk loses nothing.
 *
 * <pre>{@code
 * try (CheckpointFolder folder = CheckpointFolder.open(path)) {
 *     folder.newest().ifPresent(checkpoint -> checkpoint.readInto(tensors));
 *     ...
 *     folder.saveAsync(step, tensors);
 * }
 * }</pre>
 *
 * <p>Each run of a job, and each change of its ranks, is a new <i>generation</i>. Checkpoints are ordered by generation
 * and then by step, so a writer that was given up for dead can neither replace nor outrank its successor's.
 *
 * <p>Thread-safe. It calls no other rank: {@code training.Checkpoints} resumes a whole job. Whatever goes wrong with
 * files is a {@link CheckpointException}.
 */
public final class CheckpointFolder implements AutoCloseable {
    private static final int DEFAULT_KEEP = 3;

    private final Path folder;
    private final int keep;
    private final Background background = new Background(task -> new Thread(task, "hvd-checkpoint"));
    private final Set<Path> damaged = ConcurrentHashMap.newKeySet();

    /** 0 until one has begun. */
    private long generation;

    private long lastStep;
    private boolean closed;

    private CheckpointFolder(Path folder, int keep) {
        this.folder = folder;
        this.keep = keep;
    }

    /** Opens a folder that keeps three checkpoints. It need not exist yet. */
    public static CheckpointFolder open(Path folder) {
        return open(folder, DEFAULT_KEEP);
    }

    /** Opens a folder that keeps {@code keep} checkpoints, and needs room for one more. */
    public static CheckpointFolder open(Path folder, int keep) {
        if (keep < 1) {
            throw new IllegalArgumentException("A folder keeps at least 1 checkpoint, not " + keep + ".");
        }
        return new CheckpointFolder(requireNonNull(folder, "folder"), keep);
    }

    /** Returns the checkpoints that are there now, newest first, without reading them. */
    public List<Checkpoint> list() {
        return Listing.of(folder).all(Listing.Kind.CHECKPOINT).stream()
                .map(item -> new Checkpoint(item.file(), item.generation(), item.step(), damaged::add))
                .toList();
    }

    /**
     * Returns the newest intact checkpoint, after a warning for each damaged one, or nothing if there are none at all.
     *
     * @throws CheckpointException if all are damaged, or the newest is of a newer format
     */
    public Optional<Checkpoint> newest() {
        List<Checkpoint> all = list();
        for (Checkpoint checkpoint : all) {
            if (checkpoint.isIntact()) {
                return Optional.of(checkpoint);
            }
        }
        if (!all.isEmpty()) {
            throw new CheckpointException(
                    "Every checkpoint is damaged, from " + all.get(0) + " back. Delete them to start afresh.", null);
        }
        return Optional.empty();
    }

    /** Returns the highest generation that has begun here or in the folder, or 0. */
    public synchronized long newestGeneration() {
        return Math.max(generation, Listing.of(folder).newestGeneration());
    }

    /**
     * Saves under this generation from now on, and marks the folder so that older ones stop. All ranks give one number,
     * above every rank's {@link #newestGeneration}. A first save without this call begins the next generation itself.
     *
     * <p>A rank that cannot write the folder leaves no mark, and hears of that only if it saves.
     */
    public synchronized void beginGeneration(long number) {
        generation = inRange("generation", number, generation + 1);
        lastStep = 0;
        try {
            DurableFiles.createFolder(folder);
            Path marker = Listing.markerIn(folder, number);
            if (!Files.exists(marker)) {
                DurableFiles.write(marker, empty -> {});
            }
            delete(Listing.of(folder).before(number, Listing.Kind.MARKER));
        } catch (IOException e) {
            Log.debug(Words.reason(CheckpointException.cannot("mark", folder, e)));
        }
    }

    /** Saves as {@link #save(long, Map, Map)} does, with no metadata. */
    public Checkpoint save(long step, Map<String, Tensor> tensors) {
        return save(step, tensors, Map.of());
    }

    /**
     * Writes a checkpoint straight from the tensors, and returns once it is on the disk.
     *
     * @param step any count of progress that does not fall within a generation. Saving one again replaces it.
     * @param metadata text to keep with it. Keys that start with {@code horovod4j.} are reserved.
     * @throws CheckpointException if it cannot be written, or a newer generation has begun in the folder
     */
    public synchronized Checkpoint save(long step, Map<String, Tensor> tensors, Map<String, String> metadata) {
        Function<Map<String, Tensor>, Checkpoint> write = prepare(step, tensors, metadata);
        background.settle();
        return write.apply(tensors);
    }

    /** Saves as {@link #saveAsync(long, Map, Map)} does, with no metadata. */
    public CompletableFuture<Checkpoint> saveAsync(long step, Map<String, Tensor> tensors) {
        return saveAsync(step, tensors, Map.of());
    }

    /**
     * Waits for the last save, copies the tensors, and writes the copy in the background as {@link #save(long, Map,
     * Map)} would. If the write fails, that fails the future and is logged as a warning, and later saves go ahead.
     *
     * @throws CheckpointException if a newer generation has begun in the folder
     */
    public synchronized CompletableFuture<Checkpoint> saveAsync(
            long step, Map<String, Tensor> tensors, Map<String, String> metadata) {
        return background.start(tensors, prepare(step, tensors, metadata));
    }

    /** Checks a save, and returns the write, which needs no lock. */
    private Function<Map<String, Tensor>, Checkpoint> prepare(
            long step, Map<String, Tensor> tensors, Map<String, String> metadata) {
        if (closed) {
            throw new IllegalStateException("The checkpoint folder " + folder + " has been closed.");
        }
        inRange("step", step, lastStep);
        long latest = newestGeneration();
        if (generation == 0) {
            beginGeneration(latest + 1);
        } else if (latest > generation) {
            throw new CheckpointException(
                    "Cannot save in " + folder + ": this writer is of generation " + generation + ", and generation "
                            + latest + " has taken the folder over. Only one job may use a folder at a time.",
                    null);
        }
        Map<String, String> all = Format.metadataOf(generation, step, metadata);
        Header.check(all, tensors);
        Checkpoint checkpoint =
                new Checkpoint(Listing.checkpointIn(folder, generation, step), generation, step, damaged::add);
        lastStep = step;
        return values -> write(checkpoint, all, values);
    }

    private Checkpoint write(Checkpoint checkpoint, Map<String, String> metadata, Map<String, Tensor> tensors) {
        try {
            DurableFiles.createFolder(folder);
            delete(Listing.of(folder).before(checkpoint.generation(), Listing.Kind.PARTIAL));
            DurableFiles.write(checkpoint.file(), file -> Format.write(file, metadata, tensors));
        } catch (IOException e) {
            throw CheckpointException.cannot("write", checkpoint.file(), e);
        }
        damaged.remove(checkpoint.file());
        delete(Listing.of(folder).surplus(checkpoint.file(), keep, damaged));
        damaged.removeIf(Files::notExists);
        return checkpoint;
    }

    private static void delete(List<Path> files) {
        for (Path file : files) {
            try {
                Files.deleteIfExists(file);
            } catch (IOException e) {
                Log.warn(Words.reason(CheckpointException.cannot("delete", file, e)));
            }
        }
    }

    private static long inRange(String what, long number, long least) {
        if (number < least || number > Listing.MAX_NUMBER) {
            throw new IllegalArgumentException("The " + what + " is " + number + ", and must be at least " + least
                    + " and below 10^18. It may not go back.");
        }
        return number;
    }

    /**
     * Waits for the save under way. A JVM that exits without this may lose that one save.
     *
     * @throws CheckpointException if the last save was in the background, and failed
     */
    @Override
    public synchronized void close() {
        closed = true;
        Throwable failure = background.settle();
        background.releaseMemory();
        if (failure != null) {
            throw new CheckpointException("The last checkpoint was not saved. " + Words.reason(failure), failure);
        }
    }

    @Override
    public String toString() {
        return "CheckpointFolder[" + folder + "]";
    }
}
