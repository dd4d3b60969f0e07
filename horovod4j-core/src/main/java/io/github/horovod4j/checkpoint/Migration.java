package io.github.horovod4j.checkpoint;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.checkpoint.DurableFiles;
import io.github.horovod4j.internal.checkpoint.TensorEntry;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/**
 * Fits a checkpoint that was written before optimizers and trainers had all of today's state. It settles the tensors
 * that differ for that reason alone, and leaves any other difference to be refused. docs/checkpoints.md has the rules.
 */
final class Migration {
    private static final String PREFIX = "(?<prefix>(?:.*?/)??)";

    private static final Pattern OPTIMIZERS_STEPS = Pattern.compile(PREFIX + "(steps|stepsInRound)");
    private static final Pattern TRAINERS_COUNTS = Pattern.compile(PREFIX + "optimizer/updateCounts");
    private static final Pattern TENSORFLOWS_VARIABLE = Pattern.compile(PREFIX + "variables/.+");
    private static final Pattern TRAINERS_SLOT =
            Pattern.compile(PREFIX + "(?<kind>(optimizer|compression)/[^/]+/)(?<parameter>.+)");
    private static final Pattern POSITION = Pattern.compile(PREFIX + "position");

    /** Today's trainers have one of these. */
    private static final Pattern MARK = Pattern.compile(PREFIX + "(hyperparameters|random|master/.+)");

    private static final Pattern LEFT_AS_IT_IS =
            Pattern.compile(PREFIX + "(hyperparameters|random|frozen|(master|buffers|metrics)/.+)");

    private final FileChannel file;
    private final Map<String, Tensor> wanted;

    /** The checkpoint's tensors, under today's names. */
    private final Map<String, TensorEntry> saved;

    /** The prefix of each {@code DistributedOptimizer}'s state. */
    private final List<String> optimizers = new ArrayList<>();

    /** What each name that is settled here needs, once the rest is known to fit. */
    private final Map<String, Runnable> writes = new HashMap<>();

    // Of a trainer's saved slots: the parameters that have any, and their kinds.
    private final Set<String> parametersWithSlots = new HashSet<>();
    private final Set<String> slotKinds = new HashSet<>();

    private Migration(FileChannel file, Map<String, TensorEntry> saved, Map<String, Tensor> wanted) {
        this.file = file;
        this.saved = saved;
        this.wanted = wanted;
    }

    /** Gives the {@code saved} entries today's names, and returns the writes of those it settles. It runs none yet. */
    static Map<String, Runnable> plan(FileChannel file, Map<String, TensorEntry> saved, Map<String, Tensor> wanted)
            throws IOException {
        return new Migration(file, saved, wanted).plan();
    }

    private Map<String, Runnable> plan() throws IOException {
        for (String name : saved.keySet()) {
            Matcher steps = OPTIMIZERS_STEPS.matcher(name);
            if (steps.matches() && wanted.containsKey(steps.group("prefix") + "hyperparameters")) {
                optimizers.add(steps.group("prefix"));
            }
        }
        dropTiedCopies();
        saved.keySet().stream()
                .map(TRAINERS_SLOT::matcher)
                .filter(Matcher::matches)
                .forEach(slot -> {
                    parametersWithSlots.add(parameterOf(slot));
                    slotKinds.add(slot.group("prefix") + slot.group("kind"));
                });
        boolean hasMark = anyMatches(wanted.keySet(), MARK);
        boolean isOfDjl = hasMark && anyMatches(saved.keySet(), TRAINERS_COUNTS);
        boolean isOfATrainer = isOfDjl || (hasMark && anyMatches(saved.keySet(), TENSORFLOWS_VARIABLE));
        for (Map.Entry<String, Tensor> named : wanted.entrySet()) {
            for (String prefix : optimizers) {
                if (named.getKey().startsWith(prefix)) {
                    fitOptimizer(prefix, named.getKey(), named.getValue());
                }
            }
            if (isOfATrainer && !writes.containsKey(named.getKey())) {
                fitTrainer(named.getKey(), named.getValue(), isOfDjl);
            }
        }
        return writes;
    }

    private static boolean anyMatches(Set<String> names, Pattern pattern) {
        return names.stream().anyMatch(pattern.asMatchPredicate());
    }

    /** A tied parameter was stored under each of its names. Only its bits tell, since the map has no other names. */
    private void dropTiedCopies() throws IOException {
        List<String> parameters =
                saved.keySet().stream().filter(name -> !isOfAnOptimizer(name)).toList();
        if (wanted.keySet().containsAll(parameters)) {
            return;
        }
        Map<String, List<String>> ownersByContents = new HashMap<>();
        Map<String, List<String>> ownersOfCopies = new HashMap<>();
        for (String name : parameters) {
            List<String> owners = ownersByContents.computeIfAbsent(
                    digestOf(requireNonNull(saved.get(name))), first -> new ArrayList<>());
            if (wanted.containsKey(name)) {
                owners.add(name);
            } else {
                ownersOfCopies.put(name, owners);
            }
        }
        ownersOfCopies.values().removeIf(List::isEmpty);
        saved.keySet().removeAll(ownersOfCopies.keySet());
        List.copyOf(saved.keySet()).stream()
                .filter(name -> !wanted.containsKey(name))
                .forEach(name -> moveSlot(name, ownersOfCopies));
    }

    private String digestOf(TensorEntry entry) throws IOException {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            DurableFiles.scan(file, entry.startBytes(), entry.startBytes() + entry.lengthBytes(), digest::update);
            return entry.form() + HexFormat.of().formatHex(digest.digest());
        } catch (NoSuchAlgorithmException everyJvmHasIt) {
            throw new IllegalStateException(everyJvmHasIt);
        }
    }

    private boolean isOfAnOptimizer(String name) {
        return optimizers.stream().anyMatch(prefix -> !prefix.isEmpty() && name.startsWith(prefix))
                || TRAINERS_SLOT.matcher(name).matches();
    }

    /** A trainer kept slots for each of the names. An optimizer was given one name, which may not be today's. */
    private void moveSlot(String name, Map<String, List<String>> ownersOfCopies) {
        Matcher slot = TRAINERS_SLOT.matcher(name);
        if (slot.matches() && ownersOfCopies.containsKey(parameterOf(slot))) {
            saved.remove(name);
        } else if (optimizers.stream().anyMatch(name::startsWith)) {
            for (int start = name.indexOf('/') + 1; start > 0; start = name.indexOf('/', start) + 1) {
                for (String owner : ownersOfCopies.getOrDefault(name.substring(start), List.of())) {
                    String todays = name.substring(0, start) + owner;
                    if (wanted.containsKey(todays) && !saved.containsKey(todays)) {
                        saved.put(todays, requireNonNull(saved.remove(name)));
                        return;
                    }
                }
            }
        }
    }

    private static String parameterOf(Matcher slot) {
        return slot.group("prefix") + "model/" + slot.group("parameter");
    }

    private void fitOptimizer(String prefix, String name, Tensor tensor) throws IOException {
        String ownName = name.substring(prefix.length());
        TensorEntry entry = saved.get(name);
        TensorEntry steps = saved.get(prefix + "steps");
        Matcher left = LEFT_AS_IT_IS.matcher(ownName);
        if (entry != null) {
            if (ownName.startsWith("anchor/")) {
                widen(name, tensor, entry);
            }
        } else if (ownName.equals("updateCounts") && steps != null) {
            fillWithGreatest(name, tensor, steps);
        } else if (left.matches() && left.group("prefix").isEmpty()) {
            writes.put(name, () -> {});
        }
    }

    private void fitTrainer(String name, Tensor tensor, boolean isOfDjl) throws IOException {
        TensorEntry entry = saved.get(name);
        Matcher slot = TRAINERS_SLOT.matcher(name);
        if (entry == null) {
            if (LEFT_AS_IT_IS.matcher(name).matches()) {
                writes.put(name, () -> {});
            } else if (slot.matches() && wasFrozen(slot)) {
                writes.put(name, () -> tensor.copyFrom(Tensor.allocate(tensor.dataType(), tensor.shape())));
            }
        } else if (TRAINERS_COUNTS.matcher(name).matches()) {
            // The counts have no names, so a list of another length cannot be matched to the parameters.
            if (!entry.form().equals(tensor.toString())) {
                fillWithGreatest(name, tensor, entry);
            }
        } else if (slot.matches() || TENSORFLOWS_VARIABLE.matcher(name).matches()) {
            widen(name, tensor, entry);
        } else if (isOfDjl && POSITION.matcher(name).matches()) {
            endEpoch(name, tensor, entry);
        }
    }

    /** A frozen parameter had no slots. If no parameter had one of this kind, the optimizer was another. */
    private boolean wasFrozen(Matcher slot) {
        return saved.containsKey(parameterOf(slot))
                && !parametersWithSlots.contains(parameterOf(slot))
                && (slot.group("kind").startsWith("compression/")
                        || slotKinds.contains(slot.group("prefix") + slot.group("kind")));
    }

    private void widen(String name, Tensor tensor, TensorEntry entry) throws IOException {
        if (Set.of("F16", "BF16").contains(entry.dtype())
                && tensor.dataType() == DataType.FLOAT32
                && Arrays.equals(entry.shape().toArray(), tensor.shape())) {
            Tensor narrow = entry.read(file);
            writes.put(name, () -> tensor.copyFrom(narrow));
        }
    }

    /** DJL's sampler stayed in an epoch until the next pass began. */
    private void endEpoch(String name, Tensor tensor, TensorEntry entry) throws IOException {
        if (entry.form().equals("INT64[4]") && entry.form().equals(tensor.toString())) {
            // Epoch, samples dealt, seed and samples.
            long[] position = entry.read(file).toLongArray();
            if (position[1] == position[3]) {
                long[] next = {position[0] + 1, 0, position[2], position[3]};
                writes.put(name, () -> tensor.copyFrom(Tensor.wrap(next)));
            }
        }
    }

    private void fillWithGreatest(String name, Tensor tensor, TensorEntry counts) throws IOException {
        long greatest = LongStream.of(counts.read(file).toLongArray()).max().orElse(0);
        writes.put(name, () -> LongStream.range(0, tensor.elementCount()).forEach(at -> tensor.setLong(at, greatest)));
    }
}
