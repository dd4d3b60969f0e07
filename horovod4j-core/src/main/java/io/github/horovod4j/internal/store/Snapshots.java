package io.github.horovod4j.internal.store;

import io.github.horovod4j.checkpoint.Checkpoint;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Puts a store in a checkpoint, and back. Tensors are named {@code values/KEY}, {@code steps/KEY} and {@code SLOT/KEY},
 * and hold whole rows in order, so they say nothing of servers. Past 1 GiB one goes on as {@code values+1/KEY}.
 *
 * <p>One rank does it all. The tables may not fit its memory, so they pass through a temporary file.
 */
public final class Snapshots {
    static final int MAX_SLOTS = 8;

    private static final String VALUES = "values";
    private static final String STEPS = "steps";
    private static final Pattern SLOT = Pattern.compile("(?!values/|steps/)(\\w{1,64})/(.*)", Pattern.DOTALL);

    private record Block(String slot, Selection cells, Tensor tensor) {}

    private final Store store;

    public Snapshots(Store store) {
        this.store = store;
    }

    public void save(@Nullable CheckpointFolder folder, long step) {
        String purpose = "save(step " + step + ")";
        CheckpointFolder checked = store.checkingTogether(purpose, () -> Entry.present(folder, "folder"));
        store.together(purpose, () -> {
            try (Spill spill = new Spill()) {
                Map<String, Tensor> tensors = new LinkedHashMap<>();
                for (Entry entry : store.entries()) {
                    long[] steps = new long[1];
                    List<String> slots = new ArrayList<>();
                    entry.administer(purpose, List.of(Leg.note(0, Verb.DESCRIBE, out -> {}, in -> {
                        steps[0] = in.number();
                        IntStream.range(0, in.number(MAX_SLOTS)).forEach(unused -> slots.add(in.text()));
                    })));
                    tensors.put(STEPS + "/" + entry.name(), Tensor.wrap(steps));
                    lay(entry, slots, spill, tensors)
                            .forEach(block -> entry.read(block.slot, block.cells, block.tensor));
                }
                return checked.save(step, tensors).step();
            }
        });
    }

    /** Returns the step of the newest checkpoint, which has been loaded, or nothing if there is none. */
    public OptionalLong load(@Nullable CheckpointFolder folder) {
        CheckpointFolder checked = store.checkingTogether("load()", () -> Entry.present(folder, "folder"));
        long stepsDone = store.together(
                "load()",
                () -> checked.newest().map(newest -> restore(newest) + 1).orElse(0L));
        return stepsDone == 0 ? OptionalLong.empty() : OptionalLong.of(stepsDone - 1);
    }

    private long restore(Checkpoint checkpoint) {
        try (Spill spill = new Spill()) {
            Map<String, Tensor> tensors = new LinkedHashMap<>();
            List<Runnable> writes = new ArrayList<>();
            for (Entry entry : store.entries()) {
                long[] steps = new long[1];
                List<String> slots = slotsOf(entry, checkpoint);
                tensors.put(STEPS + "/" + entry.name(), Tensor.wrap(steps));
                writes.add(() -> entry.administer("load()", store.toAllServers(Verb.RESET, out -> {
                    out.number(Math.max(0, steps[0])).number(slots.size());
                    slots.forEach(out::text);
                })));
                for (Block block : lay(entry, slots, spill, tensors)) {
                    writes.add(() -> entry.overwrite(block.slot, block.cells, block.tensor));
                }
            }
            // This checks the whole file, and that it is of these tables, before the store is touched.
            checkpoint.readInto(tensors);
            writes.forEach(Runnable::run);
            return checkpoint.step();
        }
    }

    private static List<String> slotsOf(Entry entry, Checkpoint checkpoint) {
        return checkpoint.names().stream()
                .map(SLOT::matcher)
                .filter(name -> name.matches() && name.group(2).equals(entry.name()))
                .map(name -> name.group(1))
                .limit(MAX_SLOTS)
                .toList();
    }

    /** Finds room for a table's values and slots, and adds it to {@code tensors}. */
    private List<Block> lay(Entry entry, List<String> slots, Spill spill, Map<String, Tensor> tensors) {
        Layout layout = entry.layout();
        long rows = layout.shape().rows();
        long blockRows = Layout.MAX_ROW_BYTES
                / Math.max(1, layout.shape().elementsPerRow() * layout.type().bytes());
        List<Block> blocks = new ArrayList<>();
        for (String slot : Stream.concat(Stream.of(""), slots.stream()).toList()) {
            for (long from = 0; from == 0 || from < rows; from += blockRows) {
                Selection cells =
                        rows <= blockRows ? Selection.ALL : Selection.range(from, Math.min(rows, from + blockRows));
                Tensor tensor = spill.allocate(layout.type(), cells.shapeIn(layout.shape()));
                String suffix = from == 0 ? "" : "+" + from / blockRows;
                tensors.put((slot.isEmpty() ? VALUES : slot) + suffix + "/" + entry.name(), tensor);
                blocks.add(new Block(slot, cells, tensor));
            }
        }
        return blocks;
    }
}
