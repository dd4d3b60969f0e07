package io.github.horovod4j.kvstore;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.ProcessJob;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StoreProcessesIT {
    private static final int SIZE = 4;
    private static final int INCREMENTS = 1_000_000;
    private static final int CELLS = 1000;

    private static IntStream cellsOf(int rank) {
        return new Random(rank).ints(INCREMENTS, 0, CELLS);
    }

    /** Counts, and then waits in a round that the last rank never joins. */
    public static void main(String[] arguments) {
        try (Horovod hvd = Horovod.init();
                KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS));
                KvStore rounds = KvStore.open(hvd, StoreOptions.of(Mode.SYNCHRONOUS))) {
            Table counts = store.create("counts", DataType.INT64, Partitioning.CYCLIC, CELLS);
            try (BufferedPusher pusher = counts.pusher(Aggregator.ADD, 10_000)) {
                cellsOf(hvd.rank()).forEach(cell -> pusher.push(cell, 0, 1));
            }
            store.barrier();
            String totals = Arrays.toString(counts.pull(Cells.all()).toLongArray());

            Table table = rounds.create("t", DataType.INT32, Partitioning.RANGE, SIZE);
            CompletableFuture<?> pending = hvd.rank() == SIZE - 1
                    ? new CompletableFuture<>()
                    : table.pushAsync(Cells.all(), Tensor.wrap(new int[SIZE]), Aggregator.ADD);
            System.out.println(totals + " counted");
            Throwable cause = pending.handle((unused, failure) -> failure).join();
            System.out.println("blames rank " + ((JobFailedException) cause).rank() + ": " + cause.getMessage());
        }
    }

    @Test
    void aMillionIncrementsEachAreExactAndAKilledServerIsNamed() throws Exception {
        long[] totals = new long[CELLS];
        IntStream.range(0, SIZE).flatMap(StoreProcessesIT::cellsOf).forEach(cell -> totals[cell]++);
        try (ProcessJob job = new ProcessJob(SIZE, Fabric.MIXED::settingsOf, Child.briefJava(StoreProcessesIT.class))) {
            for (Child rank : job.ranks()) {
                rank.awaitOutput(" counted");
                assertThat(rank.out()).contains(Arrays.toString(totals));
            }

            job.rank(SIZE - 1).signal("KILL");
            for (Child survivor : job.ranks().subList(0, SIZE - 1)) {
                assertThat(survivor.awaitSuccess().out()).contains("blames rank 3: rank 3 was lost");
            }
        }
    }
}
