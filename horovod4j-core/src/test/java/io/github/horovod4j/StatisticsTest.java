package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.diagnostics.Statistics;
import io.github.horovod4j.diagnostics.Straggler;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.SideBySide;
import io.github.horovod4j.testing.Warnings;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Collectors;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The counters, by each way out, and the flight recorder. */
class StatisticsTest {
    private static final int STEPS = 4;
    private static final int LAG_MILLIS = 250;

    private static Statistics trainWithStraggler(Horovod hvd, int slowRank) throws InterruptedException {
        for (int step = 0; step < STEPS; step++) {
            Thread.sleep(hvd.rank() == slowRank ? LAG_MILLIS : 0);
            hvd.allreduce("gradient", Tensor.wrap(new float[10_000]), ReduceOp.SUM);
        }
        return hvd.statistics();
    }

    @Test
    void theCountsAreExact() {
        Fabric.IN_PROCESS.run(2, hvd -> {
            hvd.allreduce(new float[10]);
            hvd.allgather("rows", Tensor.wrap(new long[3]));
            assertThatThrownBy(() -> hvd.allreduce(new float[hvd.rank()])).isInstanceOf(OperationFailedException.class);
            Handle<Tensor> early = hvd.rank() == 0 ? hvd.broadcastAsync("late", Tensor.wrap(new int[1]), 0) : null;
            Statistics statistics = hvd.statistics();
            assertThat(statistics.completedOperations()).isEqualTo(2);
            assertThat(statistics.failedOperations()).isEqualTo(1);
            assertThat(statistics.pendingOperations()).isEqualTo(1 - hvd.rank());
            assertThat(statistics.tensorBytes()).isEqualTo(40 + 24);
            assertThat(statistics.transfers()).isEqualTo(1);
            assertThat(statistics.transferTime()).isPositive();
            hvd.barrier();
            (early == null ? hvd.broadcastAsync("late", Tensor.wrap(new int[1]), 0) : early).await();
            assertThat(hvd.statistics().pendingOperations()).isZero();
        });
    }

    /** Rank 11 of 12 lies beneath another in the tree, which must not get the blame. */
    @ParameterizedTest
    @CsvSource({"3,1", "12,11"})
    void theStragglerIsNamedWithItsDelay(int size, int slowRank) {
        Statistics statistics = InProcessJob.call(size, hvd -> trainWithStraggler(hvd, slowRank))
                .get(0);
        Straggler straggler = statistics.straggler().orElseThrow();
        assertThat(straggler.rank()).isEqualTo(slowRank);
        assertThat(straggler.lateOperations()).isBetween(1L, (long) STEPS);
        assertThat(straggler.meanDelay()).isGreaterThan(Duration.ofMillis(LAG_MILLIS / 10));
        assertThat(statistics.negotiationTime()).isGreaterThan(Duration.ofMillis(LAG_MILLIS / 10));
    }

    @Test
    void jmxShowsEachRankWhileItsJobIsOpen() throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        Fabric.IN_PROCESS.run(2, Map.of("HOROVOD_JMX", "1"), hvd -> {
            hvd.allreduce(new float[10]);
            ObjectName name = new ObjectName("io.github.horovod4j:type=Job,job=0,rank=" + hvd.rank());
            assertThat(server.getAttribute(name, "TensorBytes")).isEqualTo(40L);
        });
        assertThat(server.queryNames(new ObjectName("io.github.horovod4j:*"), null))
                .isEmpty();
    }

    @Test
    void jfrGetsSlowCallsCountersAndTheFailure(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("job.jfr");
        try (Recording recording = new Recording()) {
            recording.start();
            CyclicBarrier trained = new CyclicBarrier(2);
            InProcessJob.run(2, hvd -> {
                trainWithStraggler(hvd, 1);
                trained.await();
                if (hvd.rank() == 0) {
                    hvd.abort(new IllegalStateException("out of ideas"));
                }
            });
            recording.dump(file);
        }
        Map<String, List<RecordedEvent>> byType = RecordingFile.readAllEvents(file).stream()
                .collect(Collectors.groupingBy(event -> event.getEventType().getName()));
        assertThat(byType.get("horovod4j.Operation"))
                .anyMatch(event -> event.getString("name").equals("gradient") && event.getInt("lastRank") == 1);
        assertThat(byType.get("horovod4j.Statistics"))
                .anyMatch(event -> event.getLong("completedOperations") == STEPS && event.getInt("stragglerRank") == 1);
        assertThat(byType.get("horovod4j.Failure"))
                .anyMatch(event -> event.getString("message").contains("out of ideas"));
    }

    @Test
    @SideBySide
    void aFailurePrintsEachRanksLastCalls() {
        try (Warnings warnings = new Warnings()) {
            InProcessJob.run(2, hvd -> {
                for (int step = 1; step <= 20; step++) {
                    hvd.allreduce("step " + step, Tensor.wrap(new float[3]), ReduceOp.SUM);
                }
                assertThatThrownBy(() -> hvd.broadcast("only on " + hvd.rank(), Tensor.wrap(new int[2]), 0))
                        .isInstanceOf(JobFailedException.class);
            });
            for (int rank = 0; rank < 2; rank++) {
                String expected =
                        "\"only on " + rank + "\" called broadcast(root 0) on INT32[2]: not all ranks had called it";
                assertThat(warnings.all())
                        .anySatisfy(warning -> assertThat(warning)
                                .contains(
                                        "#13 \"step 13\"",
                                        "#20 \"step 20\" called allreduce(SUM) on FLOAT32[3]: done",
                                        expected)
                                .doesNotContain("step 12"));
            }
        }
    }
}
