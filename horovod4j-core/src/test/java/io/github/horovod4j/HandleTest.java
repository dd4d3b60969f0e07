package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import java.time.Duration;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Waiting, callbacks, and calls from several threads. */
class HandleTest {
    private static Handle<Tensor> sumOfOnes(Horovod hvd, String name) {
        return hvd.allreduceAsync(name, Tensor.wrap(new int[] {1}), ReduceOp.SUM);
    }

    @Test
    void aWaitThatTimesOutLeavesTheOperationPending() {
        InProcessJob.run(2, hvd -> {
            if (hvd.rank() == 1) {
                hvd.barrier();
            }
            Handle<Tensor> handle = sumOfOnes(hvd, "late");
            if (hvd.rank() == 0) {
                assertThatThrownBy(() -> handle.await(Duration.ofMillis(20)))
                        .isInstanceOf(TimeoutException.class)
                        .hasMessageContainingAll("\"late\"", "rank 0");
                assertThat(handle.toCompletableFuture().cancel(true)).isTrue();
                assertThat(handle.isDone()).isFalse();
                hvd.barrier();
            }
            assertThat(handle.await(Duration.ofSeconds(Long.MAX_VALUE)).getLong(0))
                    .isEqualTo(2);
            assertThat(handle.isDone()).isTrue();
        });
    }

    @Test
    void callbacksRunOnAWorkerAndMayBlockOnOtherCalls() {
        InProcessJob.run(2, hvd -> {
            if (hvd.rank() == 1) {
                hvd.barrier();
                sumOfOnes(hvd, "first").await();
                sumOfOnes(hvd, "second").await();
                return;
            }
            CompletableFuture<String> chained = sumOfOnes(hvd, "first")
                    .toCompletableFuture()
                    .thenApply(first -> Thread.currentThread().getName() + " got "
                            + sumOfOnes(hvd, "second")
                                    .toCompletableFuture()
                                    .join()
                                    .getLong(0));
            hvd.barrier();
            // A thread that joins a future may run its callbacks itself.
            await().atMost(Child.DEADLINE).until(chained::isDone);
            assertThat(chained.join()).isEqualTo("hvd-worker got 2");
        });
    }

    @Test
    void aFutureCarriesTheFailure() {
        InProcessJob.run(
                2,
                hvd -> assertThatThrownBy(hvd.allreduceAsync("odd", Tensor.wrap(new int[hvd.rank()]), ReduceOp.SUM)
                                .toCompletableFuture()::join)
                        .hasCauseInstanceOf(OperationFailedException.class));
    }

    @Test
    void anOperationGoesOnWhileNobodyWaitsForIt() {
        Fabric.SHARED_MEMORY.run(3, hvd -> {
            int[] values = new int[1 << 20];
            Arrays.fill(values, 1);
            hvd.barrier();
            hvd.allreduceAsync("large", Tensor.wrap(values), ReduceOp.SUM);
            // Asking the handle would hurry the call.
            await().atMost(Child.DEADLINE).until(() -> hvd.statistics().pendingOperations() == 0);
            assertThat(IntStream.of(values).distinct()).containsExactly(3);
        });
    }

    @Test
    void twoUnnamedCallsAtOnceAreRefused() {
        InProcessJob.run(2, hvd -> {
            if (hvd.rank() == 1) {
                sumOfOnes(hvd, "refused by now").await();
                hvd.barrier();
                assertThatThrownBy(hvd::barrier).hasMessageContaining("rank 0 was refused");
            } else {
                Thread first = new Thread(hvd::barrier);
                first.start();
                await().atMost(Child.DEADLINE).until(() -> first.getState() == Thread.State.TIMED_WAITING);
                assertThatThrownBy(() -> hvd.allreduce(1.0))
                        .isInstanceOf(OperationFailedException.class)
                        .hasMessageContaining("another thread");
                sumOfOnes(hvd, "refused by now").await();
                first.join();
            }
            assertThat(hvd.allreduce(1, ReduceOp.SUM)).isEqualTo(2);
        });
    }

    @Test
    void badNamesAreRefusedOnEveryRank() {
        InProcessJob.run(2, hvd -> {
            assertThatThrownBy(() -> sumOfOnes(hvd, null)).hasMessageContaining("name is null");
            assertThatThrownBy(() -> sumOfOnes(hvd, "")).hasMessageContaining("name is empty");
            assertThatThrownBy(() -> sumOfOnes(hvd, "x".repeat(1025))).hasMessageContaining("longer than 1024");
            Handle<Tensor> loneSurrogate = sumOfOnes(hvd, "\ud800");
            assertThat(sumOfOnes(hvd, "梯度 \"\n\ud801").await().getLong(0)).isEqualTo(2);
            assertThat(loneSurrogate.await().getLong(0)).isEqualTo(2);
            hvd.barrier();
        });
    }

    @Test
    void aCallbackInABlockingCallHoldsUpNoOtherFuture() {
        InProcessJob.run(2, hvd -> {
            if (hvd.rank() == 1) {
                hvd.barrier();
                Stream.of("first", "second", "third", "inner")
                        .forEach(name -> sumOfOnes(hvd, name).await());
                return;
            }
            CompletableFuture<Long> blocked = sumOfOnes(hvd, "first")
                    .toCompletableFuture()
                    .thenApply(first -> sumOfOnes(hvd, "inner").await().getLong(0));
            CompletableFuture<Long> freeing = sumOfOnes(hvd, "second")
                    .toCompletableFuture()
                    .thenApply(second -> sumOfOnes(hvd, "third").await().getLong(0));
            hvd.barrier();
            await().atMost(Child.DEADLINE).until(() -> blocked.isDone() && freeing.isDone());
            assertThat(List.of(blocked.join(), freeing.join())).containsOnly(2L);
        });
    }

    @Test
    void manyMessagesOfOneNameArriveInOrder() {
        int count = 100_000;
        InProcessJob.run(2, hvd -> {
            Tensor values = Tensor.wrap(
                    IntStream.range(0, count).map(i -> hvd.rank() == 0 ? i : -1).toArray());
            if (hvd.rank() == 1) {
                hvd.barrier();
            }
            List<Handle<Tensor>> handles = IntStream.range(0, count)
                    .mapToObj(i -> hvd.rank() == 0
                            ? hvd.sendAsync("m", values.slice(i, i + 1), 1)
                            : hvd.receiveAsync("m", values.slice(i, i + 1), 0))
                    .toList();
            if (hvd.rank() == 0) {
                hvd.barrier();
            }
            handles.forEach(Handle::await);
            assertThat(values.toIntArray()).isEqualTo(IntStream.range(0, count).toArray());
        });
    }

    @Test
    void aFloodOfCallsNeedsNoPeerToBeMadeAndAnyOrderToEnd() {
        int count = 3_000;
        InProcessJob.run(2, hvd -> {
            for (int step = 0; step < 3; step++) {
                boolean late = step == 1 && hvd.rank() == 1;
                if (late) {
                    hvd.barrier();
                }
                List<Handle<Tensor>> handles = new ArrayList<>();
                for (int i = 0; i < count; i++) {
                    int number = late ? count - 1 - i : i;
                    handles.add(hvd.allreduceAsync("tensor " + number, Tensor.wrap(new int[] {number}), ReduceOp.SUM));
                }
                if (step == 1 && !late) {
                    hvd.barrier();
                }
                for (int i = 0; i < count; i++) {
                    assertThat(handles.get(i).await().getLong(0)).isEqualTo(2L * (late ? count - 1 - i : i));
                }
            }
        });
    }

    @Test
    void aFloodNeedsNoSpareThreadOfItsPool() {
        InProcessJob.run(2, hvd -> {
            if (hvd.rank() == 1) {
                hvd.barrier();
            }
            ForkJoinPool pool = new ForkJoinPool(
                    1,
                    ForkJoinPool.defaultForkJoinWorkerThreadFactory,
                    null,
                    false,
                    1,
                    1,
                    1,
                    null,
                    1,
                    TimeUnit.MINUTES);
            List<Handle<Tensor>> handles = CompletableFuture.supplyAsync(
                            () -> IntStream.range(0, 2_000)
                                    .mapToObj(i -> sumOfOnes(hvd, "tensor " + i))
                                    .toList(),
                            pool)
                    .join();
            pool.shutdown();
            if (hvd.rank() == 0) {
                hvd.barrier();
            }
            assertThat(handles).allMatch(handle -> handle.await().getLong(0) == 2);
        });
    }

    @Test
    void aCallWhoseSetIsRemovedWhileItIsBeingMadeIsRefused() {
        InProcessJob.run(1, hvd -> {
            ProcessSet set = hvd.addProcessSet(0);
            List<Tensor> removingTheSet = new AbstractList<>() {
                @Override
                public Tensor get(int index) {
                    hvd.removeProcessSet(set);
                    return Tensor.wrap(new int[1]);
                }

                @Override
                public int size() {
                    return 1;
                }
            };
            assertThatThrownBy(() -> set.groupedAllreduceAsync("late", removingTheSet, ReduceOp.SUM))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContaining("has been removed");
            assertThat(hvd.allreduce(1, ReduceOp.SUM)).isOne();
        });
    }
}
