package io.github.horovod4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class AsyncClassifierTest {
    @Test
    void learnsTheDigits() {
        List<Run> runs = Run.onRanks(2, AsyncClassifier::new);

        assertThat(runs).extracting(Run::exitCode).containsOnly(0);
        assertThat(ClassifierOutput.accuracy(runs.get(0).out())).isGreaterThanOrEqualTo(0.95);
    }

    @Test
    void everyRankReportsDivergence() {
        assertThat(Run.onRanks(2, AsyncClassifier::new, "--learning-rate", "1e30"))
                .allMatch(run -> run.exitCode() == 1 && run.err().contains("Training diverged"));
    }
}
