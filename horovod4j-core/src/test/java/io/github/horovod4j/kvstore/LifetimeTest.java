package io.github.horovod4j.kvstore;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class LifetimeTest {
    private static final StoreOptions SYNC = StoreOptions.of(Mode.SYNCHRONOUS);
    private static final Tensor ONE = Tensor.wrap(new int[] {1});

    private static Table scalar(KvStore store) {
        return store.create("t", DataType.INT32, Partitioning.RANGE);
    }

    @Test
    void aServerAnswersWhileItsOwnProgramIsElsewhere() {
        CountDownLatch served = new CountDownLatch(1);
        Fabric.TCP.run(2, hvd -> {
            KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS).withServers(0));
            Table table = scalar(store);
            if (hvd.rank() == 1) {
                table.push(Cells.all(), ONE, Aggregator.ADD);
                served.countDown();
            }
            served.await();
            assertThat(table.pull(Cells.all()).getLong(0)).isOne();

            store.close();
            store.close();
            assertThatThrownBy(() -> table.pull(Cells.all())).isInstanceOf(IllegalStateException.class);
        });
    }

    @Test
    void ranksThatAllWaitWhileAFunctionRunsAreNotDeadlocked() {
        StoreOptions options = SYNC.withServers(0).withIntegerFunction("slow", (stored, pushed) -> {
            // Longer than it takes to be sure of a deadlock.
            new CompletableFuture<>().completeOnTimeout("", 3, TimeUnit.SECONDS).join();
            return pushed;
        });
        InProcessJob.run(2, hvd -> {
            try (KvStore store = KvStore.open(hvd, options)) {
                if (hvd.rank() == 1) {
                    Table table = scalar(store);
                    table.push(Cells.all(), ONE, Aggregator.function("slow"));
                    assertThat(table.pull(Cells.all()).getLong(0)).isOne();
                }
            }
        });
    }

    @Test
    void aRoundThatARankWillNeverJoinIsADeadlock() {
        InProcessJob.run(2, hvd -> {
            try (KvStore store = KvStore.open(hvd, SYNC)) {
                Table table = scalar(store);
                assertThatThrownBy(
                                hvd.rank() == 0 ? () -> table.push(Cells.all(), ONE, Aggregator.ADD) : store::barrier)
                        .isInstanceOf(JobFailedException.class)
                        .hasMessageContainingAll("Deadlock", "a push to \"t\" on rank 0", "barrier() on rank 1");
            }
        });
    }

    @Test
    void aRoundHasTheDeadlineOfAStall() {
        CountDownLatch failed = new CountDownLatch(1);
        Fabric.IN_PROCESS.run(2, Map.of("HOROVOD_STALL_SHUTDOWN_TIME_SECONDS", "2"), hvd -> {
            Table table = scalar(KvStore.open(hvd, SYNC));
            if (hvd.rank() == 0) {
                try {
                    assertThatThrownBy(() -> table.push(Cells.all(), ONE, Aggregator.ADD))
                            .isInstanceOf(JobFailedException.class)
                            .hasMessageContaining("a push to \"t\" waits for rank 1");
                } finally {
                    failed.countDown();
                }
            }
            failed.await();
        });
    }

    @Test
    void aRankThatLeavesWithTheStoreOpenFailsTheOthersCalls() {
        InProcessJob.run(2, hvd -> {
            try (KvStore store = KvStore.open(hvd, SYNC)) {
                Table table = scalar(store);
                if (hvd.rank() == 1) {
                    hvd.receive("made", Tensor.wrap(new int[1]), 0);
                    hvd.close();
                    assertThatThrownBy(() -> table.pull(Cells.all())).hasMessageContaining("has outlived its job");
                    return;
                }
                assertThatThrownBy(() -> {
                            hvd.send("made", ONE, 1);
                            table.push(Cells.all(), ONE, Aggregator.ADD);
                        })
                        .isInstanceOf(JobFailedException.class)
                        .hasMessageContaining("rank 1 left the job while the parameter store was open");
            }
        });
    }
}
