package io.github.horovod4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PoissonTest {
    @Test
    void rankZeroAloneReportsTheError() {
        List<Run> ranks = Run.onRanks(2, Poisson::new, "--grid=31");

        assertThat(ranks.get(0).exitCode()).isZero();
        assertThat(ranks.get(0).lastLine()).matches("largest error: [1-9]\\.[0-9]{3}e-04");
        assertThat(ranks.get(1)).isEqualTo(new Run(0, "", ""));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 4096})
    void refusesAGridOutOfRange(int pointsPerSide) {
        Run run = Run.onRanks(1, Poisson::new, "--grid=" + pointsPerSide).get(0);

        assertThat(run.exitCode()).isEqualTo(2);
        assertThat(run.err()).hasLineCount(1).startsWith("poisson: --grid must be from 1 to 4095");
    }
}
