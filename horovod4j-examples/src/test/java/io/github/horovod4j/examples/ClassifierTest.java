package io.github.horovod4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.examples.data.IdxFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClassifierTest {
    @TempDir
    Path folder;

    @ParameterizedTest(name = "{0} ranks")
    @ValueSource(ints = {1, 2, 3, 4, 7})
    void reaches95PercentOnHeldOutDigits(int rankCount) {
        List<Run> ranks = run(rankCount, rank -> List.of());

        assertThat(ranks.get(0).exitCode()).isZero();
        assertThat(ranks.get(0).out()).contains("epoch 40/40", "all ranks hold the same weights");
        assertThat(ClassifierOutput.accuracy(ranks.get(0).out())).isGreaterThanOrEqualTo(0.95);
        assertThat(ranks.subList(1, rankCount)).allMatch(new Run(0, "", "")::equals);
    }

    @Test
    void noticesWeightsThatDiffer() {
        List<Run> ranks = run(3, rank -> List.of("--epochs=1", "--learning-rate=" + (rank == 2 ? 0.2 : 0.1)));

        assertAllFail(ranks, 1, "rank 2 has other weights than rank 0");
    }

    @Test
    void noticesDataThatDiffer() throws IOException {
        Path usual = IdxFixture.writeDataset(folder.resolve("usual"));
        Path other = IdxFixture.writeDataset(folder.resolve("other"));
        Files.write(other.resolve(IdxFixture.TEST_LABELS), IdxFixture.labels(1, 2));

        List<Run> ranks = run(3, rank -> List.of("--data=" + (rank == 1 ? other : usual)));

        assertAllFail(ranks, 1, "rank 1 has other data than rank 0");
    }

    @Test
    void aFileMissingOnOneRankStopsThemAllWithItsName() throws IOException {
        Path whole = IdxFixture.writeDataset(folder.resolve("whole"));
        Path partial = IdxFixture.writeDataset(folder.resolve("partial"));
        Path missing = partial.resolve(IdxFixture.TRAIN_LABELS);
        Files.delete(missing);

        List<Run> ranks = run(3, rank -> List.of("--data=" + (rank == 2 ? partial : whole)));

        assertAllFail(ranks, 1, "rank 2", missing + " is missing");
    }

    @Test
    void stopsWhenTrainingDiverges() {
        assertAllFail(run(2, rank -> List.of("--learning-rate=1e30")), 1, "diverged", "Lower --learning-rate");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"--epochs=0", "--epochs=x", "--batch=-1", "--learning-rate=0", "--learning-rate=NaN", "--fast"})
    void refusesABadOption(String option) {
        assertAllFail(run(1, rank -> List.of(option)), 2, option.split("=")[0], "See --help.");
    }

    @Test
    void helpShowsTheOptions() {
        Run run = run(1, rank -> List.of("--help")).get(0);

        assertThat(run.exitCode()).isZero();
        assertThat(run.out()).contains("--data=DIR", "--epochs=N", "--batch=N", "--learning-rate=RATE", "--seed=N");
    }

    private static void assertAllFail(List<Run> ranks, int exitCode, String... complaint) {
        assertThat(ranks).allSatisfy(rank -> {
            assertThat(rank.exitCode()).isEqualTo(exitCode);
            assertThat(rank.err()).hasLineCount(1).contains(complaint);
            assertThat(rank.out()).doesNotContain("test accuracy");
        });
    }

    private static List<Run> run(int rankCount, IntFunction<List<String>> argumentsByRank) {
        return Run.onRanks(rankCount, Classifier::new, argumentsByRank);
    }
}
