package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Warnings;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The limit on pending calls, and a call's own stall deadline. */
class LimitsTest {
    private static final Map<String, String> IMPATIENT =
            Map.of("HOROVOD_STALL_CHECK_TIME_SECONDS", "0.5", "HOROVOD_STALL_SHUTDOWN_TIME_SECONDS", "1");
    private static final CallOption FOREVER = CallOption.expectWait(ChronoUnit.FOREVER.getDuration());

    @Test
    void oneCallTooManyIsRefusedAndTheRestFinish() {
        CountDownLatch refused = new CountDownLatch(1);
        Fabric.IN_PROCESS.run(2, Map.of("HOROVOD_MAX_PENDING_CALLS", "100"), hvd -> {
            Tensor empty = Tensor.wrap(new float[0]);
            if (hvd.rank() == 1) {
                refused.await();
            }
            List<Handle<Tensor>> handles = IntStream.range(0, 100)
                    .mapToObj(i -> hvd.allreduceAsync("t" + i, empty, ReduceOp.SUM))
                    .toList();
            if (hvd.rank() == 1) {
                handles.forEach(Handle::await);
            }
            assertThatThrownBy(() -> hvd.allreduce("one more", empty, ReduceOp.SUM))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContainingAll("rank 0", "100 calls are pending");
            refused.countDown();
            handles.forEach(Handle::await);
            hvd.barrier(FOREVER);
        });
    }

    @Test
    void refusalsThatNobodyMatchesCannotPileUp() {
        CountDownLatch failed = new CountDownLatch(1);
        Fabric.IN_PROCESS.run(2, Map.of("HOROVOD_MAX_PENDING_CALLS", "100"), hvd -> {
            if (hvd.rank() == 1) {
                failed.await();
                return;
            }
            for (int call = 0; call < 200; call++) {
                assertThatThrownBy(() -> hvd.allreduce("bad", null, ReduceOp.SUM))
                        .isInstanceOf(OperationFailedException.class);
            }
            assertThatThrownBy(() -> hvd.allreduce("bad", null, ReduceOp.SUM))
                    .isInstanceOf(JobFailedException.class)
                    .hasMessageContaining("refused calls pile up");
            failed.countDown();
        });
    }

    @Test
    void aWaitThatIsMeantIsNoStallOnAnyRank() {
        CyclicBarrier started = new CyclicBarrier(3);
        try (Warnings warnings = new Warnings()) {
            Fabric.IN_PROCESS.run(3, IMPATIENT, hvd -> {
                started.await();
                if (hvd.rank() == 0) {
                    Thread.sleep(2500);
                    hvd.send("model", Tensor.wrap(new int[] {7}), 2, FOREVER);
                } else if (hvd.rank() == 2) {
                    assertThat(hvd.receive("model", Tensor.wrap(new int[1]), 0, FOREVER)
                                    .getLong(0))
                            .isEqualTo(7);
                }
                hvd.barrier(FOREVER);
            });
            assertThat(warnings.all()).noneMatch(warning -> warning.contains("Stalled"));
        }
    }

    @Test
    void theDeadlineRunsOnceTheExpectedWaitIsOver() {
        CountDownLatch failed = new CountDownLatch(1);
        Fabric.IN_PROCESS.run(2, IMPATIENT, hvd -> {
            if (hvd.rank() == 0) {
                failed.await();
                return;
            }
            assertThatThrownBy(() -> hvd.barrier(CallOption.expectWait(Duration.ofMillis(100))))
                    .hasMessageContainingAll("Stalled", "rank 0", "CallOption.expectWait");
            failed.countDown();
        });
    }

    @Test
    void badOptionsAreRefused() {
        InProcessJob.run(2, hvd -> {
            assertThatThrownBy(() -> hvd.barrier(CallOption.expectWait(Duration.ofSeconds(-1))))
                    .hasMessageContaining("CallOption.expectWait is null or negative");
            assertThatThrownBy(() ->
                            hvd.allgatherObject("text", "", Codec.strings(), CallOption.into(Tensor.wrap(new byte[9]))))
                    .hasMessageContaining("CallOption.into does not apply to allgatherObject");
            hvd.barrier();
        });
    }

    @Test
    void tooManyRanksForOneJvmAreRefused() {
        assertThatThrownBy(() -> InProcessJob.run(1025, hvd -> {}))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("at most 1024 ranks");
    }
}
