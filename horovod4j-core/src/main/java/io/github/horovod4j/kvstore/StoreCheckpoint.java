package io.github.horovod4j.kvstore;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.github.horovod4j.checkpoint.Checkpoint;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.store.OptimizerState;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A store as the tensors of a checkpoint. They are named {@code values/NAME}, {@code steps/NAME} and {@code SLOT/NAME},
 * and hold whole rows in order, so they say nothing of servers. Past 1 GiB one goes on as {@code values+1/NAME}.
 *
 * <p>One rank does it all. The tables may not fit its memory, so they lie in a mapping of a temporary file.
 */
final class StoreCheckpoint implements AutoCloseable {
    /** Small tensors share a mapping, since a process may have only so many. */
    private static final int MIN_MAPPING_BYTES = 1 << 26;

    private record Block(String slot, Cells cells, Tensor tensor) {}

    private final Map<String, Tensor> tensors = new LinkedHashMap<>();
    private final ByteBuffer zeros = ByteBuffer.allocate(1 << 20);
    private final FileChannel file;
    private ByteBuffer mapping = ByteBuffer.allocate(0);

    private StoreCheckpoint() throws IOException {
        file = FileChannel.open(Files.createTempFile("horovod4j-store-", ""), READ, WRITE, DELETE_ON_CLOSE);
    }

    /** Returns the step. */
    static long save(Collection<Table> tables, CheckpointFolder folder, long step, String call) {
        try (StoreCheckpoint staged = new StoreCheckpoint()) {
            for (Table table : tables) {
                OptimizerState optimizer = table.store.optimizerOf(table.number, call);
                staged.add(table, new long[] {optimizer.steps()}, optimizer.slots())
                        .forEach(block -> table.read(block.slot, block.cells, block.tensor));
            }
            return folder.save(step, staged.tensors).step();
        } catch (IOException e) {
            throw noRoom(e);
        }
    }

    /** Returns the step. */
    static long load(Collection<Table> tables, Checkpoint checkpoint, String call) {
        Set<String> names = checkpoint.names();
        try (StoreCheckpoint staged = new StoreCheckpoint()) {
            List<Runnable> writes = new ArrayList<>();
            for (Table table : tables) {
                long[] steps = new long[1];
                List<String> slots = OptimizerState.KNOWN_SLOTS.stream()
                        .filter(slot -> names.contains(slot + "/" + table.name()))
                        .toList();
                writes.add(() -> table.store.resetOptimizer(
                        table.number, call, new OptimizerState(Math.max(0, steps[0]), slots)));
                staged.add(table, steps, slots)
                        .forEach(block -> writes.add(() -> table.overwrite(block.slot, block.cells, block.tensor)));
            }
            // This checks the whole file, and that it is of these tables, before the store is touched.
            checkpoint.readInto(staged.tensors);
            writes.forEach(Runnable::run);
            return checkpoint.step();
        } catch (IOException e) {
            throw noRoom(e);
        }
    }

    /** Adds the tensors of a table, and returns those that are its values and slots. */
    private List<Block> add(Table table, long[] steps, List<String> slots) throws IOException {
        tensors.put("steps/" + table.name(), Tensor.wrap(steps));
        Shape shape = table.layout.shape();
        long blockRows = TableLayout.MAX_ROW_BYTES
                / Math.max(1, shape.elementsPerRow() * table.dataType().bytes());
        List<Block> blocks = new ArrayList<>();
        for (String slot : Stream.concat(Stream.of(""), slots.stream()).toList()) {
            for (long from = 0; from == 0 || from < shape.rows(); from += blockRows) {
                Cells cells = shape.rows() <= blockRows
                        ? Cells.all()
                        : Cells.rowRange(from, Math.min(shape.rows(), from + blockRows));
                Tensor tensor = allocate(table.dataType(), cells.shapeIn(shape));
                String suffix = from == 0 ? "" : "+" + from / blockRows;
                tensors.put((slot.isEmpty() ? "values" : slot) + suffix + "/" + table.name(), tensor);
                blocks.add(new Block(slot, cells, tensor));
            }
        }
        return blocks;
    }

    private Tensor allocate(DataType type, Shape shape) throws IOException {
        int bytes = (int) (shape.elementCount() * type.bytes());
        if (mapping.remaining() < bytes) {
            mapping = file.map(FileChannel.MapMode.READ_WRITE, file.position(), Math.max(bytes, MIN_MAPPING_BYTES));
        }
        // Writing shows a full disk as an exception, where a sparse file would show it as a fault in a later copy.
        for (int left = bytes; left > 0; ) {
            left -= file.write(zeros.clear().limit(Math.min(zeros.capacity(), left)));
        }
        ByteBuffer room = mapping.slice(mapping.position(), bytes).order(Packet.ORDER);
        mapping.position(mapping.position() + bytes);
        return Tensor.wrap(room, type, shape.toArray());
    }

    /** Frees the disk at once, though the mappings last until they are collected. */
    @Override
    public void close() {
        try (file) {
            file.truncate(0);
        } catch (IOException e) {
            Log.debug("A temporary file keeps its room for now: " + Words.reason(e));
        }
    }

    private static UncheckedIOException noRoom(IOException cause) {
        return new UncheckedIOException(
                "the store passes through java.io.tmpdir (now " + System.getProperty("java.io.tmpdir")
                        + "), which needs room for all of it: " + Words.reason(cause),
                cause);
    }
}
