package io.github.horovod4j.benchmarks.store;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.kvstore.Aggregator;
import io.github.horovod4j.kvstore.Cells;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.Mode;
import io.github.horovod4j.kvstore.Partitioning;
import io.github.horovod4j.kvstore.StoreOptions;
import io.github.horovod4j.kvstore.Table;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

/** Writes every element of a 4 GiB matrix, and has another rank read each back. */
final class LargeMatrix {
    private static final int ROWS = 1 << 20;
    private static final int COLUMNS = 1 << 10;
    private static final int BLOCK_ROWS = 1 << 10;

    private LargeMatrix() {}

    static void run(Horovod hvd) {
        try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
            Table table = store.create("large", DataType.INT32, Partitioning.CYCLIC, ROWS, COLUMNS);
            int[] block = new int[BLOCK_ROWS * COLUMNS];
            int[] pulled = new int[block.length];
            for (int row = hvd.rank() * BLOCK_ROWS; row < ROWS; row += hvd.size() * BLOCK_ROWS) {
                table.push(Cells.rowRange(row, row + BLOCK_ROWS), Tensor.wrap(numbered(block, row)), Aggregator.ADD);
            }
            store.barrier();
            for (int row = (hvd.rank() + 1) % hvd.size() * BLOCK_ROWS; row < ROWS; row += hvd.size() * BLOCK_ROWS) {
                table.pull(Cells.rowRange(row, row + BLOCK_ROWS), Tensor.wrap(pulled));
                StoreBenchmark.check(Arrays.equals(pulled, numbered(block, row)), "the rows from " + row);
            }
            long peakMebibytes = hvd.allreduce(peakResidentKibibytes() / 1024, ReduceOp.MAX);
            StoreBenchmark.report(hvd, "all elements are right; the largest rank peaked at %d MiB", peakMebibytes);
        }
    }

    private static int[] numbered(int[] block, int firstRow) {
        Arrays.setAll(block, i -> firstRow * COLUMNS + i);
        return block;
    }

    private static long peakResidentKibibytes() {
        try (Stream<String> lines = Files.lines(Path.of("/proc/self/status"))) {
            return lines.filter(line -> line.startsWith("VmHWM:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                    .sum();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
