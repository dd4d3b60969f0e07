package io.github.horovod4j;

import static io.github.horovod4j.FailureTest.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.SideBySide;
import io.github.horovod4j.testing.Warnings;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** A wait for a rank that is alive has a deadline too. */
class StallTest {
    @Test
    @SideBySide
    void aStallIsWarnedOfAndThenFailsTheJob() {
        Map<String, String> impatient = Map.of(
                "HOROVOD_DEADLOCK_CHECK_DISABLE",
                "1",
                "HOROVOD_STALL_CHECK_TIME_SECONDS",
                "0.1",
                "HOROVOD_STALL_SHUTDOWN_TIME_SECONDS",
                "3");
        try (Warnings warnings = new Warnings()) {
            Fabric.IN_PROCESS.run(
                    2,
                    impatient,
                    hvd -> assertThat(failureOf(() ->
                                    hvd.allreduce(hvd.rank() == 0 ? "a" : "b", Tensor.wrap(new int[1]), ReduceOp.SUM)))
                            .hasMessageContainingAll(
                                    "Stalled for 3 s", "waits for rank", "HOROVOD_STALL_SHUTDOWN_TIME_SECONDS"));
            assertThat(warnings.all())
                    .anySatisfy(warning ->
                            assertThat(warning).contains("\"a\" waits for rank 1", "\"b\" waits for rank 0"));
        }
    }

    @Test
    @SideBySide
    void aStallInALargeJobBlamesTheVeryRank() {
        CountDownLatch othersHaveFailed = new CountDownLatch(15);
        Fabric.IN_PROCESS.run(16, Map.of("HOROVOD_STALL_SHUTDOWN_TIME_SECONDS", "2"), hvd -> {
            if (hvd.rank() == 5) {
                othersHaveFailed.await();
                return;
            }
            JobFailedException failure = failureOf(hvd::barrier);
            othersHaveFailed.countDown();
            assertThat(failure.rank()).isEqualTo(5);
        });
    }

    @Test
    @SideBySide
    void aJoinOutlastsTheStallLimitWhileAnyRankWorks() {
        Fabric.IN_PROCESS.run(3, Map.of("HOROVOD_STALL_SHUTDOWN_TIME_SECONDS", "3"), hvd -> {
            ProcessSet workers = hvd.addProcessSet(0, 1);
            long startNanos = System.nanoTime();
            while (workers.isMember()
                    && workers.broadcast(System.nanoTime() - startNanos, 0)
                            < Duration.ofSeconds(5).toNanos()) {
                LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
            }
            assertThat(hvd.join()).isIn(0, 1, 2);
        });
    }
}
