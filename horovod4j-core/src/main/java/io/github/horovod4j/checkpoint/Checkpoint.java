package io.github.horovod4j.checkpoint;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.checkpoint.Header;
import io.github.horovod4j.internal.checkpoint.TensorEntry;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One file of a {@link CheckpointFolder}. The first method that needs its contents reads it all and checks the
 * checksum, and throws {@link CheckpointException} if it is damaged, of a newer format, or gone. Thread-safe.
 */
public final class Checkpoint {
    private final Path file;
    private final long generation;
    private final long step;
    private final Consumer<Path> onDamage;
    private @Nullable Verified verified;

    private record Verified(ByteBuffer stamp, Header header) {}

    @FunctionalInterface
    private interface Reading<T> {
        T from(FileChannel channel, Header header) throws IOException;
    }

    Checkpoint(Path file, long generation, long step, Consumer<Path> onDamage) {
        this.file = file;
        this.generation = generation;
        this.step = step;
        this.onDamage = onDamage;
    }

    /** Returns the file, which any safetensors library can read. */
    public Path file() {
        return file;
    }

    /** Returns the generation that wrote it. */
    public long generation() {
        return generation;
    }

    /** Returns the step that it was saved as. */
    public long step() {
        return step;
    }

    /** Tells whether the file is whole. If it is truncated or corrupt, this logs a warning that names it. */
    public boolean isIntact() {
        try {
            return reading((channel, header) -> true);
        } catch (CheckpointException e) {
            if (!e.isDamage()) {
                throw e;
            }
            Log.warn("Skipping a damaged checkpoint. " + e.getMessage());
            onDamage.accept(file);
            return false;
        }
    }

    /** Returns the metadata that it was saved with. */
    public Map<String, String> metadata() {
        return Collections.unmodifiableMap(reading((channel, header) -> Format.usersMetadataOf(header)));
    }

    /** Returns the names of its tensors. */
    public Set<String> names() {
        return Collections.unmodifiableSet(
                reading((channel, header) -> header.entries().keySet()));
    }

    /** Reads one tensor into new memory off the heap. */
    public Tensor read(String name) {
        return reading((channel, header) -> {
            TensorEntry entry = header.entries().get(name);
            if (entry == null) {
                throw new IOException("it has no tensor \"" + name + "\"");
            }
            return entry.read(channel);
        });
    }

    /**
     * Overwrites the tensors with the checkpoint's. An optimizer's or trainer's state from an earlier release is
     * migrated.
     *
     * @throws CheckpointException also if the names, types or shapes are not the same, naming the first that differs.
     *     Then, as when the file is damaged, no tensor has been touched.
     */
    public void readInto(Map<String, Tensor> tensors) {
        reading((channel, header) -> {
            checkWritable(tensors);
            Map<String, TensorEntry> entries = new LinkedHashMap<>(header.entries());
            Map<String, Runnable> migrated =
                    Format.needsMigration(header) ? Migration.plan(channel, entries, tensors) : Map.of();
            Set<String> names = new LinkedHashSet<>(tensors.keySet());
            names.addAll(entries.keySet());
            names.removeAll(migrated.keySet());
            checkSameModel(names, entries, tensors);
            entries.keySet().retainAll(names);
            for (Map.Entry<String, TensorEntry> named : entries.entrySet()) {
                named.getValue().readInto(channel, requireNonNull(tensors.get(named.getKey())));
            }
            migrated.values().forEach(Runnable::run);
            return tensors;
        });
    }

    private static void checkWritable(Map<String, Tensor> tensors) throws IOException {
        for (Map.Entry<String, Tensor> named : tensors.entrySet()) {
            Tensor tensor = named.getValue();
            if (tensor == null || Storage.of(tensor).memory().isReadOnly()) {
                throw new IOException("the tensor given for \"" + named.getKey() + "\" is "
                        + (tensor == null ? "null" : "read-only"));
            }
        }
    }

    private static void checkSameModel(Set<String> names, Map<String, TensorEntry> entries, Map<String, Tensor> tensors)
            throws IOException {
        for (String name : names) {
            TensorEntry entry = entries.get(name);
            Tensor tensor = tensors.get(name);
            String saved = entry == null ? "missing" : entry.form();
            String wanted = tensor == null ? "missing" : tensor.toString();
            if (!saved.equals(wanted)) {
                throw new IOException("it is of another model. \"" + name + "\" is " + saved + " there, but " + wanted
                        + " here. Use another folder for this model");
            }
        }
    }

    private synchronized <T> T reading(Reading<T> reading) {
        try (FileChannel channel = FileChannel.open(file)) {
            ByteBuffer stamp = Format.stampOf(channel);
            if (verified == null || !verified.stamp.equals(stamp)) {
                verified = new Verified(stamp, Format.verify(channel, generation, step));
            }
            return reading.from(channel, verified.header);
        } catch (IOException e) {
            throw CheckpointException.cannot("load", file, e);
        }
    }

    @Override
    public String toString() {
        return file.toString();
    }
}
