package io.github.horovod4j.examples.grid;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.InProcessJob;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConjugateGradientsTest {
    @Test
    void halvingTheSpacingQuartersTheError() {
        double coarse = bumpError(3, 15);
        double medium = bumpError(3, 31);
        double fine = bumpError(3, 63);

        assertThat(coarse / medium).isCloseTo(4, within(0.05));
        assertThat(medium / fine).isCloseTo(4, within(0.05));
    }

    @Test
    void isExactWhereTheStencilIs() {
        DoubleBinaryOperator cubic = (x, y) -> x * (1 - x) * y * (1 - y * y);
        DoubleBinaryOperator source = (x, y) -> 2 * y * (1 - y * y) + 6 * y * x * (1 - x);

        assertThat(error(4, 18, source, cubic)).isLessThan(1e-10);
    }

    @ParameterizedTest(name = "{0} ranks, {1} rows")
    @CsvSource({"2, 20", "7, 20", "5, 5", "8, 3", "3, 1"})
    void anyNumberOfRanksGivesTheAnswerOfOne(int rankCount, int pointsPerSide) {
        assertThat(bumpError(rankCount, pointsPerSide)).isCloseTo(bumpError(1, pointsPerSide), within(1e-10));
    }

    private static double bumpError(int rankCount, int pointsPerSide) {
        return error(rankCount, pointsPerSide, Bump::source, Bump::height);
    }

    private static double error(
            int rankCount, int pointsPerSide, DoubleBinaryOperator source, DoubleBinaryOperator exact) {
        List<Double> byRank = InProcessJob.call(rankCount, hvd -> {
            ConjugateGradients solver =
                    new ConjugateGradients(hvd, Strip.of(hvd.rank(), rankCount, pointsPerSide), source);
            solver.solve();
            return solver.largestError(exact);
        });
        assertThat(byRank).containsOnly(byRank.get(0));
        return byRank.get(0);
    }
}
