package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.BusyRank;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Warnings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * A process dies in each phase of a job. The survivors are threads of the test, and their timeouts are longer than its
 * own, so none of them can be what ends a wait.
 */
class LostRankIT {
    private static final Map<String, String> PATIENT =
            Map.of("HOROVOD_START_TIMEOUT", "3600", "HOROVOD_HEARTBEAT_TIMEOUT_SECONDS", "3600");
    private static final String WAITING = "waiting to be killed";

    enum Phase {
        RENDEZVOUS,
        CONNECTING,
        NEGOTIATION,
        TRANSFER,
        CLOSE
    }

    private final Rendezvous rendezvous = Rendezvous.open();

    /** Waits to be killed in the phase that the argument names, or halts there if only it can tell the moment. */
    static final class Victim {
        private static final Warnings LOG = new Warnings();

        public static void main(String[] arguments) {
            Phase phase = Phase.valueOf(arguments[0]);
            if (phase == Phase.RENDEZVOUS || phase == Phase.CONNECTING) {
                LOG.onEach(phase == Phase.RENDEZVOUS ? "has registered" : "reaches rank", Victim::stand);
            }
            Horovod hvd = Horovod.init();
            hvd.barrier();
            if (phase == Phase.TRANSFER) {
                Tensor large = largeTensor();
                haltWhen(() -> large.getDouble(0) > 1);
                while (true) {
                    hvd.allreduce("grad", large, ReduceOp.SUM);
                }
            }
            if (phase == Phase.CLOSE) {
                Thread main = Thread.currentThread();
                CountDownLatch closed = new CountDownLatch(1);
                haltWhen(() -> main.getState() == Thread.State.WAITING || closed.getCount() == 0);
                hvd.close();
                closed.countDown();
            }
            stand();
        }

        private static void stand() {
            System.out.println(WAITING);
            new Semaphore(0).acquireUninterruptibly();
        }

        private static void haltWhen(BooleanSupplier condition) {
            new Thread(() -> {
                        while (!condition.getAsBoolean()) {
                            Thread.yield();
                        }
                        Runtime.getRuntime().halt(1);
                    })
                    .start();
        }
    }

    private static Tensor largeTensor() {
        Tensor large = Tensor.allocate(DataType.FLOAT32, 1 << 23);
        large.setDouble(0, 1);
        return large;
    }

    @AfterEach
    void closeRendezvous() {
        rendezvous.close();
    }

    private HorovodConfig config(Fabric fabric, int rank, int size) {
        return Fabric.with(Fabric.with(rendezvous.config(rank, size), fabric.settingsOf(rank)), PATIENT);
    }

    private Child startVictim(Phase phase, HorovodConfig config) {
        return Child.start(Child.briefJava(Victim.class, phase.name()), config.settings());
    }

    /** What the test does in the place of the victim's thread. */
    private interface Mishap {
        void happen() throws Exception;
    }

    /** Returns what each survivor threw, once all have closed. */
    private List<JobFailedException> failures(
            Fabric fabric, int size, int present, int victim, InProcessJob.RankProgram survivor, Mishap mishap) {
        List<JobFailedException> thrown = Fabric.onThreads(present, rank -> {
            if (rank == victim) {
                mishap.happen();
                return null;
            }
            return catchThrowableOfType(JobFailedException.class, () -> {
                try (Horovod hvd = Horovod.init(config(fabric, rank, size))) {
                    survivor.run(hvd);
                }
            });
        });
        return IntStream.range(0, present)
                .filter(rank -> rank != victim)
                .mapToObj(thrown::get)
                .toList();
    }

    private static void kill(Child victim) {
        victim.awaitOutput(WAITING);
        victim.process().destroyForcibly();
    }

    private static void assertAllBlame(List<JobFailedException> failures, int victim, String words) {
        assertThat(failures).allSatisfy(failure -> {
            assertThat(failure).hasMessageMatching("rank " + victim + " " + words + ".*");
            assertThat(failure.rank()).isEqualTo(victim);
        });
    }

    @Test
    void atTheRendezvousWhileARankIsStillToCome() throws IOException {
        try (Warnings log = new Warnings();
                Child victim = startVictim(Phase.RENDEZVOUS, config(Fabric.TCP, 1, 4))) {
            Semaphore registered = new Semaphore(0);
            log.onEach("has registered", registered::release);
            Mishap mishap = () -> {
                registered.acquire(2);
                kill(victim);
            };
            assertAllBlame(failures(Fabric.TCP, 4, 3, 1, hvd -> {}, mishap), 1, "was lost while the job was starting");
        }
    }

    @Test
    void whileTheRanksConnect() throws IOException {
        try (Child victim = startVictim(Phase.CONNECTING, config(Fabric.MIXED, 1, 4))) {
            assertAllBlame(
                    failures(Fabric.MIXED, 4, 4, 1, hvd -> {}, () -> kill(victim)),
                    1,
                    "was lost while the job was starting");
        }
    }

    /** Most of so many ranks have no connection to the victim, and see only their own neighbours go. */
    @Test
    void inNegotiationTheFirstCauseReachesEveryRank() throws IOException {
        int size = 20;
        try (Child victim = startVictim(Phase.NEGOTIATION, config(Fabric.MIXED, 19, size))) {
            CountDownLatch requested = new CountDownLatch(size - 1);
            InProcessJob.RankProgram survivor = hvd -> {
                hvd.barrier();
                Handle<Tensor> handle = hvd.allreduceAsync("grad", Tensor.wrap(new float[1]), ReduceOp.SUM);
                requested.countDown();
                handle.await();
            };
            Mishap mishap = () -> {
                requested.await();
                kill(victim);
            };
            assertAllBlame(failures(Fabric.MIXED, size, size, 19, survivor, mishap), 19, "was lost");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "TRANSFER, SHARED_MEMORY, 0, was lost",
        "TRANSFER, TCP, 1, was lost",
        "CLOSE, MIXED, 1, (was lost|left the job)"
    })
    void inATransferOrInClose(Phase phase, Fabric fabric, int rank, String words) throws IOException {
        try (Child victim = startVictim(phase, config(fabric, rank, 3))) {
            InProcessJob.RankProgram survivor = hvd -> {
                Tensor large = largeTensor();
                hvd.barrier();
                while (true) {
                    hvd.allreduce("grad", large, ReduceOp.SUM);
                }
            };
            assertAllBlame(failures(fabric, 3, 3, rank, survivor, victim::awaitExit), rank, words);
        }
    }

    /** On TCP a rank that closes waits for its peers to confirm that they have all that it sent. */
    @Test
    void whileTheOthersWaitForItInClose() throws Exception {
        try (Child victim = startVictim(Phase.NEGOTIATION, config(Fabric.TCP, 1, 2));
                Horovod hvd = Horovod.init(config(Fabric.TCP, 0, 2))) {
            hvd.barrier();
            victim.awaitOutput(WAITING);
            victim.signal("STOP");
            Thread closing = new Thread(hvd::close);
            closing.start();
            await().atMost(Child.DEADLINE)
                    .until(() -> closing.getState() == Thread.State.WAITING || !closing.isAlive());
            kill(victim);
            await().atMost(Child.DEADLINE).until(() -> !closing.isAlive());
        }
    }

    @Test
    void aShortPauseIsForgivenAndAFrozenRankIsNamed() throws Exception {
        try (BusyRank frozen = new BusyRank();
                BusyRank paused = new BusyRank();
                BusyRank other = new BusyRank()) {
            List<BusyRank> ranks = List.of(frozen, paused, other);
            for (int rank = 0; rank < 3; rank++) {
                ranks.get(rank)
                        .join(Fabric.with(
                                rendezvous.config(rank, 3), Map.of("HOROVOD_HEARTBEAT_TIMEOUT_SECONDS", "4")));
            }
            ranks.forEach(BusyRank::awaitRunning);
            assertThat(Files.readAllLines(
                            Path.of("/proc/" + frozen.child().process().pid() + "/maps")))
                    .as("shared segments, which a kill must not leave behind")
                    .filteredOn(mapping -> mapping.contains("/dev/shm/"))
                    .isNotEmpty()
                    .allMatch(mapping -> mapping.endsWith("(deleted)"));
            paused.child().signal("STOP");
            Thread.sleep(500);
            paused.child().signal("CONT");
            frozen.child().signal("STOP");
            for (BusyRank survivor : List.of(paused, other)) {
                BusyRank.Outcome outcome = survivor.awaitOutcome();
                assertThat(outcome.message()).startsWith("rank 0 was lost: it has been silent for 4 s");
                assertThat(outcome.blamed()).isZero();
            }
        }
    }
}
