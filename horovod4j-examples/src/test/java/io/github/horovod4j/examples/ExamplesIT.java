package io.github.horovod4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Rendezvous;
import io.github.horovod4j.examples.data.IdxFixture;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import io.github.horovod4j.testing.ProcessJob;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExamplesIT {
    private static final Path FASHION_MNIST = Path.of("/usr/share/datasets/fashion-mnist");

    @Test
    void helloPrintsTheAverageOnEveryRank() throws Exception {
        try (ProcessJob job = new ProcessJob(2, Map.of(), Child.briefJava(Hello.class))) {
            job.awaitSuccess();

            assertThat(job.output().lines()).containsExactly("rank 0 of 2: [0.5, 5.0]", "rank 1 of 2: [0.5, 5.0]");
        }
    }

    @Test
    void classifierNeedsNoLauncherAndWritesADecimalPointInGerman() throws Exception {
        List<String> german = List.of("-Duser.language=de", "-Duser.country=DE");
        List<String> command = Child.java(german, System.getProperty("java.class.path"), Classifier.class);
        try (Child alone = Child.start(command, Map.of())) {
            assertThat(ClassifierOutput.accuracy(alone.awaitSuccess().out())).isGreaterThanOrEqualTo(0.95);
        }
    }

    @Test
    void classifierReaches87PercentOnFashionMnist() throws Exception {
        Needs.that(Files.isDirectory(FASHION_MNIST), "Debian's package dataset-fashion-mnist");
        try (ProcessJob job = classifierOnTwoRanks(FASHION_MNIST)) {
            String out = job.awaitSuccess().rank(0).out();

            assertThat(out).contains("60,000 images with 2 ranks", "all ranks hold the same weights");
            assertThat(ClassifierOutput.accuracy(out)).isGreaterThanOrEqualTo(0.87);
        }
    }

    @Test
    void aFileTooLargeForTheHeapEndsEveryRankWithOneLine(@TempDir Path folder) throws Exception {
        Path images = IdxFixture.writeDataset(folder).resolve(IdxFixture.TRAIN_IMAGES);
        Files.write(images, IdxFixture.idx(new int[] {2_000_000, 28, 28}));
        try (ProcessJob job = classifierOnTwoRanks(folder)) {
            for (Child rank : job.ranks()) {
                assertThat(rank.awaitExit()).isEqualTo(1);
                assertThat(rank.out()).isEmpty();
                assertThat(rank.err()).hasLineCount(1).contains(images + " declares 2000000x28x28 bytes", "-Xmx");
            }
        }
    }

    @Test
    void kmeansOnProcessesEndsAsOnOneRank() throws Exception {
        assertEndsAsOnOneRank(2, Clustering::new);
    }

    @Test
    void poissonOnProcessesEndsAsOnOneRank() throws Exception {
        assertEndsAsOnOneRank(3, Poisson::new, "--grid=15");
    }

    @ParameterizedTest
    @ValueSource(classes = {Hello.class, Poisson.class})
    void aRankThatNeverArrivesIsNamedInOneLine(Class<?> example) throws Exception {
        try (Rendezvous rendezvous = Rendezvous.open()) {
            Map<String, String> settings = new HashMap<>(rendezvous.config(0, 2).settings());
            settings.put("HOROVOD_START_TIMEOUT", "1");
            try (Child alone = Child.start(Child.briefJava(example), settings)) {
                assertThat(alone.awaitExit()).isEqualTo(1);
                assertThat(alone.err()).hasLineCount(1).contains("rank 1");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {Hello.class, Classifier.class})
    void aBadSettingIsNamedInOneLine(Class<?> example) throws Exception {
        try (Child alone = Child.start(Child.briefJava(example), Map.of("HOROVOD_CYCLE_TIME", "soon"))) {
            assertThat(alone.awaitExit()).isEqualTo(1);
            assertThat(alone.err()).hasLineCount(1).contains("HOROVOD_CYCLE_TIME");
        }
    }

    private static void assertEndsAsOnOneRank(int rankCount, Supplier<Example> example, String... arguments)
            throws Exception {
        String result = Run.onRanks(1, example, arguments).get(0).lastLine();
        try (ProcessJob job = new ProcessJob(
                rankCount, Map.of(), Child.briefJava(example.get().getClass(), arguments))) {
            assertThat(job.awaitSuccess().output().lines()).last().isEqualTo(result);
        }
    }

    private static ProcessJob classifierOnTwoRanks(Path data) {
        return new ProcessJob(2, Map.of(), Child.java(Classifier.class, "--data", data.toString()));
    }
}
