package io.github.horovod4j.jna;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.ProcessJob;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Pinning, as the kernel sees it. */
class AffinityIT {
    private static final String AFFINITY = "HOROVOD_THREAD_AFFINITY";

    private int first;
    private int second;

    /** Checks that the coordinator alone is pinned, and only while its job lasts, and prints its core. */
    static final class Inspect {
        public static void main(String[] arguments) throws IOException {
            List<Integer> all = Proc.allowedCores();
            try (Horovod hvd = Horovod.init()) {
                // Rank 0 has its callback in place before the call can end, so the coordinator starts a worker for it.
                if (hvd.rank() != 0) {
                    hvd.barrier();
                }
                CompletableFuture<List<Proc.Task>> seen = hvd.allreduceAsync(
                                "x", Tensor.wrap(new float[1 << 18]), ReduceOp.SUM)
                        .toCompletableFuture()
                        .thenApply(tensor -> threadsNow());
                if (hvd.rank() == 0) {
                    hvd.barrier();
                }
                List<Proc.Task> pinned = seen.join().stream()
                        .filter(task -> !task.cores().equals(all))
                        .toList();
                assertThat(pinned).extracting(Proc.Task::name).containsExactly("hvd-coordinator");
                System.out.println("rank " + hvd.rank() + " on " + hvd.backend() + ": "
                        + pinned.get(0).cores());
            }
            Awaitility.await()
                    .untilAsserted(() -> assertThat(Proc.threads())
                            .allMatch(task -> task.cores().equals(all)));
        }

        private static List<Proc.Task> threadsNow() {
            try {
                return Proc.threads();
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        }
    }

    @BeforeEach
    void findCores() {
        Proc.needTwoCores();
        first = Proc.allowedCores().get(0);
        second = Proc.allowedCores().get(1);
    }

    @Test
    void onMpiOnlyTheCoordinatorIsPinned() throws Exception {
        try (Child job = Mpirun.OPEN_MPI_4_JNA.start(2, Map.of(AFFINITY, second + ", " + first), Inspect.class)) {
            assertThat(job.awaitSuccess().out().lines())
                    .containsExactlyInAnyOrder("rank 0 on MPI: [" + second + "]", "rank 1 on MPI: [" + first + "]");
        }
    }

    @Test
    void onTcpTheOlderSettingPinsAllCoordinatorsToOneCore() throws Exception {
        Map<String, String> settings = Map.of("HOROVOD_CCL_BGT_AFFINITY", Integer.toString(second));
        try (ProcessJob job = new ProcessJob(2, settings, Child.briefJava(Inspect.class))) {
            assertThat(job.awaitSuccess().output().lines())
                    .containsExactly("rank 0 on TCP: [" + second + "]", "rank 1 on TCP: [" + second + "]");
        }
    }

    @Test
    void aLoneRankIsPinnedFromCode() throws Exception {
        try (Horovod hvd =
                Horovod.init(HorovodConfig.builder().threadAffinity("auto").build())) {
            hvd.barrier();

            assertThat(Proc.threads())
                    .filteredOn(task -> task.cores().size() == 1)
                    .containsExactly(new Proc.Task("hvd-coordinator", List.of(first)));
        }
    }

    @Test
    void junkFailsInit() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Horovod.init(
                        HorovodConfig.builder().threadAffinity("left").build()))
                .withMessageContainingAll(AFFINITY, "The allowed cores are " + first);
    }

    @Test
    void oneRanksBadCoreIsToldToTheOthers() throws Exception {
        try (ProcessJob job = new ProcessJob(2, Map.of(AFFINITY, first + ",9999"), Child.briefJava(Report.class))) {
            for (Child rank : job.ranks()) {
                assertThat(rank.awaitExit()).isEqualTo(1);
                assertThat(rank.err()).contains(AFFINITY, "on rank 1", "core 9999", "The allowed cores are");
            }
        }
    }
}
