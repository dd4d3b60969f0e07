package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.SideBySide;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A deadlock fails the job long before the stall deadline would, and nothing else is mistaken for one. */
class DeadlockTest {
    /** Longer than finding a deadlock takes, so that a mistake would have been made by then. */
    private static final Duration LONG_PAUSE = Duration.ofSeconds(5);

    private static Handle<Tensor> sum(Horovod hvd, String name) {
        return hvd.allreduceAsync(name, Tensor.wrap(new int[] {1}), ReduceOp.SUM);
    }

    @ParameterizedTest
    @CsvSource({"TCP, 2", "IN_PROCESS, 20"})
    @SideBySide
    void namesThatDifferFailEveryRankWithAHint(Fabric fabric, int size) {
        int odd = size - 1;
        fabric.run(size, hvd -> {
            JobFailedException failure = catchThrowableOfType(
                    JobFailedException.class, sum(hvd, hvd.rank() == odd ? "conv1.wieght" : "conv1.weight")::await);
            assertThat(failure)
                    .hasMessageContainingAll(
                            "Deadlock",
                            "\"conv1.weight\" on rank 0",
                            "\"conv1.wieght\" on rank " + odd,
                            "meant to be one name?");
            assertThat(failure.rank()).isEqualTo(odd);
        });
    }

    @Test
    @SideBySide
    void twoRanksThatBothSendFirstAreFound() {
        assertThatThrownBy(() -> InProcessJob.run(2, hvd -> hvd.send("halo", Tensor.wrap(new int[1]), 1 - hvd.rank())))
                .hasMessageContainingAll(
                        "Deadlock", "from rank 0 to rank 1 on rank 0", "from rank 1 to rank 0 on rank 1")
                .hasMessageNotContaining("one name");
    }

    @Test
    @SideBySide
    void theRankThatLacksManyCallsIsNamedWhateverOrderTheOthersMadeThemIn() {
        InProcessJob.run(3, hvd -> {
            ProcessSet all = hvd.addProcessSet(0, 1, 2);
            Communicator used = hvd.rank() == 2 ? all : hvd;
            List<Handle<Tensor>> sums = IntStream.range(0, 30)
                    .mapToObj(i -> "g" + (hvd.rank() == 0 ? i : 29 - i))
                    .map(name -> used.allreduceAsync(name, Tensor.wrap(new int[1]), ReduceOp.SUM))
                    .toList();
            JobFailedException failure = catchThrowableOfType(JobFailedException.class, sums.get(0)::await);
            assertThat(failure)
                    .hasMessageContaining("\"g29\" on rank 0, rank 1")
                    .hasMessageNotContaining("one name");
            assertThat(failure.rank()).isEqualTo(2);
        });
    }

    /** Rank 0 and others that would pass messages on have left. */
    @ParameterizedTest
    @CsvSource({"TCP, 4", "TCP, 20", "IN_PROCESS, 20"})
    @SideBySide
    void aDeadlockIsFoundAmongTheRanksThatAreLeft(Fabric fabric, int size) {
        int[] stuck = {1, size / 2, size - 1};
        fabric.run(size, hvd -> {
            ProcessSet set = hvd.addProcessSet(stuck);
            if (set.isMember()) {
                String name = hvd.rank() == 1 ? "odd" : "even";
                JobFailedException failure = catchThrowableOfType(
                        JobFailedException.class, () -> set.allreduce(name, Tensor.wrap(new int[1]), ReduceOp.SUM));
                assertThat(failure).hasMessageContainingAll("Deadlock", "\"odd\" of process set number 1 on rank 1");
                assertThat(failure.rank()).isOne();
            }
        });
    }

    /** Each request has a thread of its own, and between them rank 0 has none. */
    @Test
    @SideBySide
    void aServiceThatIsIdleBetweenRequestsIsNotDeadlocked() throws Exception {
        try (Rendezvous rendezvous = Rendezvous.open()) {
            List<Horovod> ranks = Fabric.onThreads(2, rank -> Horovod.init(rendezvous.config(rank, 2)));
            List<Long> sums = Fabric.onThreads(2, rank -> {
                Thread.sleep(rank == 0 ? LONG_PAUSE.toMillis() : 0);
                try (Horovod hvd = ranks.get(rank)) {
                    return sum(hvd, "request").await().getLong(0);
                }
            });
            assertThat(sums).containsExactly(2L, 2L);
        }
    }

    @Test
    @SideBySide
    void aCallbackThatWaitsForEverIsFound() {
        InProcessJob.run(2, hvd -> {
            if (hvd.rank() == 1) {
                hvd.barrier();
                sum(hvd, "first").await();
            } else {
                sum(hvd, "first")
                        .toCompletableFuture()
                        .thenRun(() -> sum(hvd, "inner").await());
                hvd.barrier();
            }
            assertThatThrownBy(sum(hvd, "last " + hvd.rank())::await).hasMessageContaining("Deadlock");
        });
    }

    /** The pauses outlast the heartbeat timeout too, which is for processes and not for their steps. */
    @Test
    @SideBySide
    void aSlowRankATimedWaitAndAnExpectedThreadAreNeitherDeadlockedNorLost() {
        List<InProcessJob.RankProgram> lateRanks = List.of(
                hvd -> {
                    Thread.sleep(LONG_PAUSE.toMillis());
                    sum(hvd, "late").await();
                    sum(hvd, "after").await();
                },
                hvd -> {
                    Handle<Tensor> after = sum(hvd, "after");
                    assertThatThrownBy(() -> after.await(LONG_PAUSE)).isInstanceOf(TimeoutException.class);
                    sum(hvd, "late").await();
                    after.await();
                },
                hvd -> {
                    try (Horovod.Expectation expectation = hvd.expectCalls()) {
                        // Closing another, however often, takes nothing from this one.
                        Horovod.Expectation other = hvd.expectCalls();
                        other.close();
                        other.close();
                        CompletableFuture.delayedExecutor(LONG_PAUSE.toMillis(), TimeUnit.MILLISECONDS)
                                .execute(() -> sum(hvd, "late"));
                        sum(hvd, "after").await();
                    }
                });
        List<List<Long>> sums = Fabric.onThreads(
                lateRanks.size(),
                index -> Fabric.TCP.call(2, Map.of("HOROVOD_HEARTBEAT_TIMEOUT_SECONDS", "4"), hvd -> {
                    if (hvd.rank() == 1) {
                        lateRanks.get(index).run(hvd);
                        return 0L;
                    }
                    return sum(hvd, "late").await().getLong(0)
                            + sum(hvd, "after").await().getLong(0);
                }));
        assertThat(sums).containsOnly(List.of(4L, 0L));
    }
}
