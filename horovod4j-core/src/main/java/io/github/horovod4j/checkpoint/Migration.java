package io.github.horovod4j.checkpoint;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.memory.Bytes;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.safetensors.TensorEntry;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/**
 * Fits a checkpoint that was written before optimizers and trainers had all of today's state. It settles the tensors
 * that differ for that reason alone, and leaves any other difference to be refused. docs/checkpoints.md has the rules.
 */
final class Migration {
    private static final String PREFIX = "(?<prefix>(?:.*?/)??)";

    /** Today's state has one of these, and the earlier has none. */
    private static final Pattern MARK = Pattern.compile(PREFIX + "(hyperparameters|random|master/.+)");

    private static final Pattern LEFT_AS_IT_IS =
            Pattern.compile(PREFIX + "(hyperparameters|random|frozen|(master|buffers|metrics)/.+)");
    private static final Pattern UPDATE_COUNTS = Pattern.compile(PREFIX + "updateCounts");
    private static final Pattern TRAINERS_SLOT =
            Pattern.compile(PREFIX + "(optimizer|compression)/[^/]+/(?<parameter>.+)");
    private static final Pattern TRAINERS_COUNTS = Pattern.compile(PREFIX + "optimizer/updateCounts");
    private static final Pattern POSITION = Pattern.compile(PREFIX + "position");

    /** Reads one of the checkpoint's tensors into new memory. */
    interface Reader {
        Tensor read(TensorEntry entry) throws IOException;
    }

    private final Map<String, TensorEntry> saved;
    private final Map<String, Tensor> wanted;
    private final Reader reader;

    /** What each name that is settled here needs, once the rest is known to fit. */
    private final Map<String, Runnable> writes = new HashMap<>();

    /** Touches no tensor yet. */
    Migration(Map<String, TensorEntry> saved, Map<String, Tensor> wanted, Reader reader) throws IOException {
        this.saved = saved;
        this.wanted = wanted;
        this.reader = reader;
        dropTiedCopies();
        List<String> marks =
                wanted.keySet().stream().filter(MARK.asMatchPredicate()).toList();
        if (!marks.isEmpty() && marks.stream().noneMatch(saved::containsKey)) {
            boolean isOfATrainer = saved.keySet().stream().anyMatch(TRAINERS_COUNTS.asMatchPredicate());
            for (Map.Entry<String, Tensor> named : wanted.entrySet()) {
                TensorEntry entry = saved.get(named.getKey());
                if (entry == null) {
                    supply(named.getKey(), named.getValue());
                } else {
                    convert(named.getKey(), entry, named.getValue(), isOfATrainer);
                }
            }
        }
    }

    boolean settles(String name) {
        return writes.containsKey(name);
    }

    void write() {
        writes.values().forEach(Runnable::run);
    }

    /** A tied parameter was stored under each of its names, and a trainer kept slots for each. */
    private void dropTiedCopies() throws IOException {
        List<String> surplus = saved.keySet().stream()
                .filter(name -> !wanted.containsKey(name))
                .toList();
        for (String name : surplus) {
            if (!TRAINERS_SLOT.matcher(name).matches()) {
                if (!isCopyOfAWantedOne(requireNonNull(saved.get(name)))) {
                    return;
                }
                writes.put(name, () -> {});
            }
        }
        surplus.stream()
                .filter(name -> parameterOfSlot(name).filter(this::settles).isPresent())
                .forEach(name -> writes.put(name, () -> {}));
    }

    private boolean isCopyOfAWantedOne(TensorEntry copy) throws IOException {
        long checksum = checksumOf(copy);
        for (String name : wanted.keySet()) {
            TensorEntry other = saved.get(name);
            if (other != null && other.form().equals(copy.form()) && checksumOf(other) == checksum) {
                return true;
            }
        }
        return false;
    }

    private long checksumOf(TensorEntry entry) throws IOException {
        return Bytes.checksum(Storage.of(reader.read(entry)).memory());
    }

    private static Optional<String> parameterOfSlot(String name) {
        Matcher slot = TRAINERS_SLOT.matcher(name);
        return slot.matches()
                ? Optional.of(slot.group("prefix") + "model/" + slot.group("parameter"))
                : Optional.empty();
    }

    private void supply(String name, Tensor tensor) throws IOException {
        Matcher counts = UPDATE_COUNTS.matcher(name);
        TensorEntry steps = counts.matches() ? saved.get(counts.group("prefix") + "steps") : null;
        if (steps != null) {
            fillWithGreatest(name, tensor, steps);
        } else if (LEFT_AS_IT_IS.matcher(name).matches()) {
            writes.put(name, () -> {});
        } else if (parameterOfSlot(name).filter(saved::containsKey).isPresent()) {
            // A frozen parameter had no slots.
            writes.put(name, () -> tensor.copyFrom(Tensor.allocate(tensor.dataType(), tensor.shape())));
        }
    }

    private void convert(String name, TensorEntry entry, Tensor tensor, boolean isOfATrainer) throws IOException {
        boolean hasShape = Arrays.equals(entry.shape().toArray(), tensor.shape());
        boolean wasNarrow = entry.type() == DataType.FLOAT16 || entry.type() == DataType.BFLOAT16;
        if (TRAINERS_COUNTS.matcher(name).matches()) {
            fillWithGreatest(name, tensor, entry);
        } else if (hasShape && wasNarrow && tensor.dataType() == DataType.FLOAT32) {
            Tensor narrow = reader.read(entry);
            writes.put(name, () -> tensor.copyFrom(narrow));
        } else if (isOfATrainer
                && hasShape
                && POSITION.matcher(name).matches()
                && entry.form().equals("INT64[4]")) {
            // Epoch, samples dealt, seed and samples. DJL's sampler stayed in an epoch until the next pass began.
            long[] position = reader.read(entry).toLongArray();
            if (position[1] == position[3]) {
                long[] next = {position[0] + 1, 0, position[2], position[3]};
                writes.put(name, () -> tensor.copyFrom(Tensor.wrap(next)));
            }
        }
    }

    private void fillWithGreatest(String name, Tensor tensor, TensorEntry counts) throws IOException {
        long greatest = LongStream.of(reader.read(counts).toLongArray()).max().orElse(0);
        writes.put(name, () -> LongStream.range(0, tensor.elementCount()).forEach(at -> tensor.setLong(at, greatest)));
    }
}
