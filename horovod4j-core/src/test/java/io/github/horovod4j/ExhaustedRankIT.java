package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.ProcessJob;
import io.github.horovod4j.testing.SideBySide;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank that runs out of heap or time ends every wait, and is the one that all ranks name. */
class ExhaustedRankIT {
    private static Object[] ballast;

    /** Rank 1 gets into the trouble that the argument names, and then each says how its calls have ended. */
    public static void main(String[] arguments) throws Exception {
        try (Horovod hvd = Horovod.init()) {
            CompletableFuture<Tensor> future = hvd.allreduceAsync(
                            "unmatched " + hvd.rank(), Tensor.wrap(new int[1]), ReduceOp.SUM)
                    .toCompletableFuture();
            hvd.barrier();
            System.out.println("running");
            try {
                if (hvd.rank() == 1 && arguments[0].equals("heap")) {
                    fillTheHeap(future);
                }
                while (true) {
                    hvd.allreduce("step", Tensor.wrap(new float[10_000]), ReduceOp.SUM);
                }
            } catch (JobFailedException failure) {
                System.out.println("blames rank " + failure.rank() + ": " + failure.getMessage());
            }
            System.out.println("future failed: "
                    + future.handle((result, failure) -> failure != null).join());
        }
    }

    /** It stays full until the job has failed, or for 5 s if this thread has taken the reserve for that too. */
    private static void fillTheHeap(Future<?> failed) {
        pauseUnless(failed);
        for (int length = 1 << 16; length > 0; length /= 4) {
            try {
                while (true) {
                    Object[] more = new Object[length];
                    more[0] = ballast;
                    ballast = more;
                }
            } catch (OutOfMemoryError full) {
                // Smaller arrays may still fit.
            }
        }
        // The engine's next look at its deadlines allocates.
        for (int pauses = 0; pauses < 25 && !pauseUnless(failed); ) {
            pauses++;
        }
        ballast = null;
    }

    /** It is called once ahead, since linking needs memory. */
    private static boolean pauseUnless(Future<?> failed) {
        LockSupport.parkNanos(200_000_000);
        return failed.isDone();
    }

    private static ProcessJob start(String trouble, String sharedMemory, String timeoutSeconds) {
        return new ProcessJob(
                2,
                Map.of("HOROVOD_SHARED_MEMORY", sharedMemory, "HOROVOD_HEARTBEAT_TIMEOUT_SECONDS", timeoutSeconds),
                Child.java(
                        List.of("-Xmx48m", "-XX:+UseSerialGC"),
                        System.getProperty("java.class.path"),
                        ExhaustedRankIT.class,
                        trouble));
    }

    private static void assertAllSay(ProcessJob job, String... words) throws InterruptedException {
        for (Child rank : job.awaitSuccess().ranks()) {
            assertThat(rank.out())
                    .contains("blames rank 1: ", "future failed: true")
                    .contains(words);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"true", "false"})
    @SideBySide
    void aFullHeap(String sharedMemory) throws Exception {
        try (ProcessJob job = start("heap", sharedMemory, "60")) {
            assertAllSay(job, "rank 1 has run out of memory");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"true", "false"})
    @SideBySide
    void aPausePastTheHeartbeatTimeout(String sharedMemory) throws Exception {
        try (ProcessJob job = start("pause", sharedMemory, "6")) {
            job.ranks().forEach(rank -> rank.awaitOutput("running"));
            job.rank(1).signal("STOP");
            job.rank(0).awaitExit();
            job.rank(1).signal("CONT");
            assertAllSay(job, "HOROVOD_HEARTBEAT_TIMEOUT_SECONDS");
        }
    }
}
