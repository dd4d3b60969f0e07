package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.checkpoint.Checkpoint;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.SideBySide;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How an elastic job ends. {@code ChaosIT} has it go on. */
class ElasticIT {
    @Test
    @SideBySide
    void aHostWhoseWorkersNeverStartIsSetAsideAndTheJobEnds() throws Exception {
        try (Child job =
                Checkout.start("run", "--min-np", "1", "sh", "-c", "echo try $HOROVOD_ELASTIC_WORKER; exit 3")) {
            assertThat(job.awaitExit()).isOne();
            assertThat(job.out().lines())
                    .containsExactly("[0]<stdout>:try 0", "[1]<stdout>:try 1", "[2]<stdout>:try 2");
            assertThat(job.err())
                    .contains(
                            "worker 2 ended with exit code 3.",
                            "localhost has failed 3 times with no commit between",
                            "the job has ended: it needs 1 worker, and the hosts that are left can run 0.");
        }
    }

    private static Child example(Path checkpoints, String... flags) {
        List<String> arguments = new ArrayList<>(List.of("run", "-np", "3"));
        arguments.addAll(List.of(flags));
        arguments.addAll(List.of("--example", "elastic", "--epochs", "60", "--checkpoints", checkpoints.toString()));
        ProcessBuilder command = Checkout.command(arguments.toArray(String[]::new));
        command.environment().put("HOROVOD_DETERMINISTIC", "1");
        command.environment().put("JDK_JAVA_OPTIONS", String.join(" ", Child.BRIEF));
        return Child.start(command);
    }

    private static List<String> lastTwoLines(Child job) throws InterruptedException {
        List<String> lines = job.awaitSuccess().out().lines().toList();
        return lines.subList(lines.size() - 2, lines.size());
    }

    @Test
    void aJobKilledWholeResumesToTheSameBits(@TempDir Path folder) throws Exception {
        List<String> expected;
        try (Child neverStopped = example(folder.resolve("whole"))) {
            expected = lastTwoLines(neverStopped);
        }
        Path checkpoints = folder.resolve("cut");
        try (Child killed = example(checkpoints, "--min-np", "1")) {
            Awaitility.await()
                    .pollInterval(Duration.ofMillis(5))
                    .atMost(Child.DEADLINE)
                    .until(() -> !CheckpointFolder.open(checkpoints).list().isEmpty());
        }
        // However late the kill came, the oldest checkpoint is from the middle of the run.
        List<Checkpoint> newestFirst = CheckpointFolder.open(checkpoints).list();
        for (Checkpoint newer : newestFirst.subList(0, newestFirst.size() - 1)) {
            Files.delete(newer.file());
        }
        try (Child resumed = example(checkpoints, "--min-np", "1")) {
            assertThat(lastTwoLines(resumed))
                    .isEqualTo(expected)
                    .last()
                    .asString()
                    .matches(".*test accuracy: 0.9[5-9]..");
            assertThat(resumed.out())
                    .containsPattern("training from step [1-9]\\d* with 3 ranks")
                    .contains("epoch 60/60");
        }
    }

    @Test
    @SideBySide
    void aProgramWithNoElasticStateRunsOnce() throws Exception {
        try (Child job = Checkout.start("run", "-np", "2", "--min-np", "1", "--example", "hello")) {
            assertThat(job.awaitSuccess().out())
                    .contains("[0]<stdout>:", "[1]<stdout>:")
                    .doesNotContain("[2]<stdout>:");
        }
        try (Child job = Checkout.start("run", "-np", "2", "--min-np", "1", "true")) {
            assertThat(job.awaitSuccess().err()).isEmpty();
        }
    }
}
