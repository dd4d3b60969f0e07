package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.awaitility.Awaitility.await;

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
import io.github.horovod4j.testing.Child;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Whatever a future's callback does, every other future completes. */
class CallbacksTest {
    private static final int COUNT = 1_000;

    private static CompletableFuture<Tensor> sum(Horovod hvd, String name) {
        return hvd.allreduceAsync(name, Tensor.wrap(new int[] {1}), ReduceOp.SUM)
                .toCompletableFuture();
    }

    /** Rank 1 holds the calls back until rank 0 has given each its callback. */
    private static List<CompletableFuture<Void>> withCallbacks(Horovod hvd, IntConsumer callback) {
        if (hvd.rank() == 1) {
            hvd.barrier();
        }
        List<CompletableFuture<Void>> all = IntStream.range(0, COUNT)
                .mapToObj(i -> sum(hvd, "outer " + i).thenRun(() -> {
                    if (hvd.rank() == 0) {
                        callback.accept(i);
                    }
                }))
                .toList();
        if (hvd.rank() == 0) {
            hvd.barrier();
        }
        return all;
    }

    private static void awaitAll(List<? extends CompletableFuture<?>> futures) {
        // A thread that joins a future may run its callbacks itself.
        await().atMost(Child.DEADLINE).until(() -> futures.stream().allMatch(CompletableFuture::isDone));
    }

    @Test
    void eachOfManyCallbacksMayWaitForAnotherFuture() {
        InProcessJob.run(2, hvd -> {
            List<CompletableFuture<Void>> outer = withCallbacks(
                    hvd,
                    i -> sum(hvd, "inner " + i).thenApply(Tensor::elementCount).join());
            if (hvd.rank() == 1) {
                awaitAll(IntStream.range(0, COUNT)
                        .mapToObj(i -> sum(hvd, "inner " + i))
                        .toList());
            }
            awaitAll(outer);
            assertThat(outer).noneMatch(CompletableFuture::isCompletedExceptionally);
        });
    }

    @Test
    void aCallbackMayWaitOnALockThatALaterOneOpens() {
        Semaphore opened = new Semaphore(0);
        InProcessJob.run(
                2,
                hvd -> awaitAll(withCallbacks(hvd, i -> {
                    if (i == 0) {
                        opened.acquireUninterruptibly(COUNT - 1);
                    } else {
                        opened.release();
                    }
                })));
        assertThat(opened.availablePermits()).isZero();
    }

    @Test
    void eachCallbackMayWaitForTheOneBefore() {
        List<CountDownLatch> turns =
                Stream.generate(() -> new CountDownLatch(1)).limit(COUNT + 1).toList();
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        InProcessJob.run(2, hvd -> {
            List<CompletableFuture<Void>> all = withCallbacks(hvd, i -> {
                threads.add(Thread.currentThread());
                assertThatCode(turns.get(i)::await).doesNotThrowAnyException();
                turns.get(i + 1).countDown();
            });
            await().atMost(Child.DEADLINE).until(() -> threads.size() > 2);
            turns.get(0).countDown();
            awaitAll(all);
        });
        assertThat(turns.get(COUNT).getCount()).isZero();
    }

    @Test
    void aCallbackThatThrowsOrInterruptsItsThreadFailsItsOwnFutureAlone() {
        InProcessJob.run(2, hvd -> {
            List<CompletableFuture<Void>> all = withCallbacks(hvd, i -> {
                assertThat(Thread.currentThread().isInterrupted()).isFalse();
                Thread.currentThread().interrupt();
                if (i % 2 == 0) {
                    throw new OutOfMemoryError("the callback's own");
                }
            });
            awaitAll(all);
            assertThat(all)
                    .filteredOn(CompletableFuture::isCompletedExceptionally)
                    .hasSize(hvd.rank() == 0 ? COUNT / 2 : 0);
            assertThat(hvd.allreduce(1, ReduceOp.SUM)).isEqualTo(2);
        });
    }

    @Test
    void eachOfManyCallbacksMayWaitForTheStore() {
        InProcessJob.run(1, hvd -> {
            try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
                Table table = store.create("table", DataType.FLOAT32, Partitioning.RANGE, COUNT, 1);
                awaitAll(IntStream.range(0, COUNT)
                        .mapToObj(Cells::rows)
                        .map(row -> table.pullAsync(row)
                                .thenRun(() -> table.pushAsync(row, Tensor.wrap(new float[] {1}), Aggregator.ADD)
                                        .join()))
                        .toList());
                assertThat(table.pull(Cells.all()).toFloatArray()).containsOnly(1);
            }
        });
    }
}
