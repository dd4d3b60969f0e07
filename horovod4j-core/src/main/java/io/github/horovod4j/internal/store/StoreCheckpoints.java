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
 * Puts a store in a checkpoint, and back. Tensors are named {@code values/NAME}, {@code steps/NAME} and
 * {@code SLOT/NAME}, and hold whole rows in order, so they say nothing of servers. Past 1 GiB one goes on as
 * {@code values+1/NAME}.
 *
 * <p>One rank does it all. The tables may not fit its memory, so they pass through a temporary file.
 */
public final class StoreCheckpoints {
    static final int MAX_SLOTS = 8;

    private static final String VALUES = "values";
    private static final String STEPS = "steps";
    private static final Pattern SLOT = Pattern.compile("(?!values/|steps/)(\\w{1,64})/(.*)", Pattern.DOTALL);

    private record Block(String slot, CellSelection cells, Tensor tensor) {}

    private final Store store;

    public StoreCheckpoints(Store store) {
        this.store = store;
    }

    public void save(@Nullable CheckpointFolder folder, long step) {
        String call = "save(step " + step + ")";
        CheckpointFolder checked = store.checkCollectively(call, () -> RemoteTable.present(folder, "folder"));
        store.runOnLeader(call, () -> {
            try (TemporaryTensors temporary = new TemporaryTensors()) {
                Map<String, Tensor> tensors = new LinkedHashMap<>();
                for (RemoteTable table : store.tables()) {
                    long[] steps = new long[1];
                    List<String> slots = new ArrayList<>();
                    table.runDirectly(call, List.of(Rpc.unary(0, Rpc.Type.GET_OPTIMIZER, out -> {}, in -> {
                        steps[0] = in.number();
                        IntStream.range(0, in.number(MAX_SLOTS)).forEach(unused -> slots.add(in.text()));
                    })));
                    tensors.put(STEPS + "/" + table.name(), Tensor.wrap(steps));
                    allocateBlocks(table, slots, temporary, tensors)
                            .forEach(block -> table.read(block.slot, block.cells, block.tensor));
                }
                return OptionalLong.of(checked.save(step, tensors).step());
            }
        });
    }

    /** Returns the step of the newest checkpoint, which has been loaded, or nothing if there is none. */
    public OptionalLong load(@Nullable CheckpointFolder folder) {
        CheckpointFolder checked = store.checkCollectively("load()", () -> RemoteTable.present(folder, "folder"));
        return store.runOnLeader(
                "load()", () -> checked.newest().map(this::restore).orElse(OptionalLong.empty()));
    }

    private OptionalLong restore(Checkpoint checkpoint) {
        try (TemporaryTensors temporary = new TemporaryTensors()) {
            Map<String, Tensor> tensors = new LinkedHashMap<>();
            List<Runnable> writes = new ArrayList<>();
            for (RemoteTable table : store.tables()) {
                long[] steps = new long[1];
                List<String> slots = slotsOf(table, checkpoint);
                tensors.put(STEPS + "/" + table.name(), Tensor.wrap(steps));
                writes.add(() -> table.runDirectly("load()", store.toAllServers(Rpc.Type.RESET_OPTIMIZER, out -> {
                    out.number(Math.max(0, steps[0])).number(slots.size());
                    slots.forEach(out::text);
                })));
                for (Block block : allocateBlocks(table, slots, temporary, tensors)) {
                    writes.add(() -> table.overwrite(block.slot, block.cells, block.tensor));
                }
            }
            // This checks the whole file, and that it is of these tables, before the store is touched.
            checkpoint.readInto(tensors);
            writes.forEach(Runnable::run);
            return OptionalLong.of(checkpoint.step());
        }
    }

    private static List<String> slotsOf(RemoteTable table, Checkpoint checkpoint) {
        return checkpoint.names().stream()
                .map(SLOT::matcher)
                .filter(name -> name.matches() && name.group(2).equals(table.name()))
                .map(name -> name.group(1))
                .limit(MAX_SLOTS)
                .toList();
    }

    /** Finds room for a table's values and slots, and adds it to {@code tensors}. */
    private List<Block> allocateBlocks(
            RemoteTable table, List<String> slots, TemporaryTensors temporary, Map<String, Tensor> tensors) {
        TableLayout layout = table.layout();
        long rows = layout.shape().rows();
        long blockRows = TableLayout.MAX_ROW_BYTES
                / Math.max(1, layout.shape().elementsPerRow() * layout.type().bytes());
        List<Block> blocks = new ArrayList<>();
        for (String slot : Stream.concat(Stream.of(""), slots.stream()).toList()) {
            for (long from = 0; from == 0 || from < rows; from += blockRows) {
                CellSelection cells = rows <= blockRows
                        ? CellSelection.ALL
                        : CellSelection.range(from, Math.min(rows, from + blockRows));
                Tensor tensor = temporary.allocate(layout.type(), cells.shapeIn(layout.shape()));
                String suffix = from == 0 ? "" : "+" + from / blockRows;
                tensors.put((slot.isEmpty() ? VALUES : slot) + suffix + "/" + table.name(), tensor);
                blocks.add(new Block(slot, cells, tensor));
            }
        }
        return blocks;
    }
}
