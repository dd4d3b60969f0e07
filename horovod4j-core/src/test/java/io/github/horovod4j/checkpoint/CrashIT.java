package io.github.horovod4j.checkpoint;

import static io.github.horovod4j.checkpoint.Samples.weights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.SmallDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real kill and a real full disk. */
class CrashIT {
    @TempDir
    Path path;

    @Test
    void aKillInMidWriteLosesNothingAndItsRemainsAreCleared() throws Exception {
        // A write may end between the sighting and the kill. Then another writer is tried.
        while (!hasPartial()) {
            try (Child writer = Child.start(Child.briefJava(Tireless.class, path.toString()), Map.of())) {
                writer.awaitOutput("saved");
                await().atMost(Child.DEADLINE)
                        .pollInterval(Duration.ofMillis(1))
                        .until(this::hasPartial);
                writer.process().destroyForcibly();
            }
        }

        CheckpointFolder folder = CheckpointFolder.open(path);
        assertThat(folder.list()).isNotEmpty().allSatisfy(checkpoint -> {
            float[] expected = new float[Tireless.WEIGHT_COUNT];
            Arrays.fill(expected, checkpoint.step());
            assertThat(Arrays.mismatch(checkpoint.read("w").toFloatArray(), expected))
                    .isNegative();
        });
        folder.save(0, weights(1));
        assertThat(hasPartial()).isFalse();
    }

    private boolean hasPartial() throws IOException {
        return Samples.namesIn(path).stream().anyMatch(name -> name.endsWith(".partial"));
    }

    /** Saves for ever, keeping only one. */
    static final class Tireless {
        static final int WEIGHT_COUNT = 4 << 20;

        public static void main(String[] args) {
            CheckpointFolder folder = CheckpointFolder.open(Path.of(args[0]), 1);
            float[] weights = new float[WEIGHT_COUNT];
            for (int step = 1; ; step++) {
                Arrays.fill(weights, step);
                folder.save(step, weights(weights));
                System.out.println("saved");
            }
        }
    }

    @Test
    void aFullDiskLosesNothing() throws Exception {
        List<String> command = SmallDisk.around(Child.briefJava(Cramped.class, path.toString()), path, 1024);
        try (Child child = Child.start(command, Map.of("LC_ALL", "C"))) {
            assertThat(child.awaitSuccess().err()).contains("A checkpoint was not saved", "No space left");
        }
    }

    /** Has room for one checkpoint, but not for the next beside it. */
    static final class Cramped {
        public static void main(String[] args) throws IOException {
            Path path = Path.of(args[0]);
            CheckpointFolder folder = CheckpointFolder.open(path, 1);
            float[] weights = new float[150_000];
            folder.save(1, weights(weights));

            assertThatThrownBy(() -> folder.save(2, weights(weights)))
                    .isInstanceOf(CheckpointException.class)
                    .hasMessageContainingAll("step-000000002", "No space left");
            assertThat(folder.saveAsync(3, weights(weights))).failsWithin(Child.DEADLINE);
            assertThatThrownBy(folder::close).hasMessageContaining("No space left");

            assertThat(folder.newest().orElseThrow().step()).isEqualTo(1);
            assertThat(Samples.namesIn(path)).noneMatch(name -> name.endsWith(".partial"));
        }
    }
}
