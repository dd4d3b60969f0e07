package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Holdings;
import io.github.horovod4j.testing.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** How a job ends, in order or not. */
class FailureTest {
    static JobFailedException failureOf(Runnable call) {
        JobFailedException failure = catchThrowableOfType(JobFailedException.class, call::run);
        assertThat(failure).isNotNull();
        return failure;
    }

    @ParameterizedTest
    @EnumSource
    void anAbortReachesEveryRankWithItsCause(Fabric fabric) {
        fabric.run(11, hvd -> {
            Runnable never = () -> hvd.allreduce("only " + hvd.rank(), Tensor.wrap(new int[1]), ReduceOp.SUM);
            if (hvd.rank() == 10) {
                hvd.abort(new IOException("disk full"));
                hvd.abort(new IOException("a later cause"));
            }
            for (JobFailedException failure : List.of(failureOf(never), failureOf(hvd::barrier))) {
                assertThat(failure).hasMessage("rank 10 aborted the job: java.io.IOException: disk full");
                assertThat(failure.rank()).isEqualTo(10);
            }
        });
    }

    @ParameterizedTest
    @EnumSource
    void aRankThatLeavesEarlyIsNamed(Fabric fabric) {
        for (int leaver : new int[] {0, 4, 9}) {
            fabric.run(10, hvd -> {
                if (hvd.rank() != leaver) {
                    JobFailedException failure =
                            failureOf(() -> hvd.allreduce("extra batch", Tensor.wrap(new int[1]), ReduceOp.SUM));
                    assertThat(failure)
                            .hasMessageStartingWith("rank " + leaver + " left the job while \"extra batch\"");
                    assertThat(failure.rank()).isEqualTo(leaver);
                }
            });
        }
    }

    @ParameterizedTest
    @EnumSource
    void aRankMayCloseAsSoonAsItsOwnCallHasEnded(Fabric fabric) {
        for (int size : new int[] {2, 3, 10}) {
            List<Float> lasts = fabric.call(size, Map.of(), hvd -> {
                float[] values = new float[600_000];
                Arrays.fill(values, hvd.rank() + 1);
                return hvd.broadcast(values, 0)[values.length - 1];
            });
            assertThat(lasts).containsOnly(1f);
        }
    }

    @Test
    void closingWithACallPendingFailsItAndThePeers() {
        CyclicBarrier submitted = new CyclicBarrier(2);
        InProcessJob.run(2, hvd -> {
            Handle<Tensor> handle = hvd.allreduceAsync("only " + hvd.rank(), Tensor.wrap(new int[1]), ReduceOp.SUM);
            submitted.await();
            if (hvd.rank() == 1) {
                hvd.close();
                assertThatThrownBy(hvd::barrier).isInstanceOf(IllegalStateException.class);
            }
            assertThat(failureOf(handle::await))
                    .hasMessageStartingWith("rank 1 closed the job while \"only 1\" was pending");
        });
    }

    @ParameterizedTest
    @EnumSource
    void interruptingABlockingCallAbortsTheJob(Fabric fabric) {
        fabric.run(2, hvd -> {
            if (hvd.rank() == 1) {
                Thread.currentThread().interrupt();
            }
            JobFailedException failure =
                    failureOf(() -> hvd.allreduce("only " + hvd.rank(), Tensor.wrap(new int[1]), ReduceOp.SUM));
            assertThat(Thread.interrupted()).isEqualTo(hvd.rank() == 1);
            assertThat(failure).hasMessageContainingAll("rank 1 aborted", "interrupted while it waited for \"only 1\"");
        });
    }

    @Test
    void theInProcessRunnerThrowsWhatTheFirstRankThrew() {
        assertThatThrownBy(() -> InProcessJob.run(3, hvd -> {
                    assertThat(hvd.rank()).as("the test's own check").isNotEqualTo(2);
                    hvd.barrier();
                }))
                .isInstanceOf(AssertionError.class)
                .hasMessageContaining("the test's own check");
    }

    /**
     * What a job is known to use must be gone when it has closed. Anything else gets a margin below one for each job,
     * because the JVM starts threads and opens files of its own: its compilers keep reading the cgroup's limits.
     */
    @Test
    void jobsInTurnAndAtOnceLeaveNoThreadOrDescriptor() {
        Needs.that(Files.isDirectory(Holdings.DESCRIPTORS), "Linux");
        int rounds = 10;
        Runnable twoJobs = () ->
                Fabric.onThreads(2, job -> Fabric.MIXED.call(3, Map.of(), hvd -> hvd.allreduce(new float[50_000])));
        twoJobs.run();
        Holdings before = Holdings.now();
        for (int round = 0; round < rounds; round++) {
            twoJobs.run();
        }
        Holdings after = Holdings.now();
        assertThat(after.descriptorsBeyond(before))
                .noneMatch(target -> target.matches("(socket:|anon_inode:|/dev/shm/).*"))
                .hasSizeLessThan(rounds);
        assertThat(after.threadsBeyond(before)).doesNotContain("hvd-coordinator", "hvd-rendezvous");
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(
                        () -> assertThat(Holdings.now().threadsBeyond(before)).hasSizeLessThan(rounds));
    }

    @ParameterizedTest
    @EnumSource(names = {"IN_PROCESS", "TCP"})
    void aMessageFromADistantRankThatHasLeftFails(Fabric fabric) {
        fabric.run(16, hvd -> {
            if (hvd.rank() == 0) {
                assertThat(failureOf(() -> hvd.receive("m", Tensor.wrap(new int[1]), 7)))
                        .hasMessageStartingWith("rank 7 left the job");
            }
        });
    }
}
