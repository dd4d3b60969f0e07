package io.github.horovod4j.training;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.Tensor;
import java.util.Map;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;

/** Metrics, batch statistics and schedules. */
class MeasuresTest {
    @Test
    void metricsAreWeightedAndARankWithoutSamplesDoesNotCount() {
        InProcessJob.run(3, hvd -> {
            double loss = new double[] {Double.NaN, 3, 6}[hvd.rank()];

            assertThat(Metrics.average(hvd, Map.of("loss", loss, "hits", 1), hvd.rank()))
                    .containsExactly(Map.entry("hits", 1.0), Map.entry("loss", 5.0));
            assertThatThrownBy(() -> Metrics.average(hvd, Map.of(hvd.rank() == 1 ? "error" : "loss", 0)))
                    .hasMessageContaining("\"loss\" is given on rank 0, but missing on rank 1");
            assertThatThrownBy(() -> Metrics.average(hvd, hvd.rank() == 2 ? Map.of() : Map.of("loss", 0)))
                    .hasMessageContaining("\"loss\" is given on rank 0, but missing on rank 2");
        });
    }

    @Test
    void batchStatisticsAreThoseOfTheWholeBatchEvenFarFromZero() {
        double far = 1e9;
        double[] values = {1, 2, far, far + 2, 3, 4, far, far + 2, 5, 6, far, far + 2};
        InProcessJob.run(3, hvd -> {
            int first = hvd.rank() / 2;
            Tensor own = Tensor.wrap(values, 3, 2, 2).slice(first, first + hvd.rank());

            BatchStatistics middle = BatchStatistics.of(hvd, "layer", own, 1);
            assertThat(middle.count()).isEqualTo(6);
            assertThat(middle.mean()).containsExactly(3.5, far + 1);
            assertThat(middle.variance()).containsExactly(17.5 / 6, 1);
            assertThat(BatchStatistics.of(hvd, "layer", own, 2).mean()).containsExactly(far / 2 + 1.5, far / 2 + 3);
        });
    }

    @Test
    void schedulesGiveTheirRates() {
        InProcessJob.run(4, hvd -> {
            assertRates(LearningRateSchedule.constant(8).withWarmup(hvd, 2), 2, 5, 8, 8);
            assertRates(LearningRateSchedule.steps(8, 0.5, 1, 2.5).withWarmup(hvd, 0), 8, 4, 4, 2);
            assertRates(LearningRateSchedule.exponential(8, 0.5), 8, 4, 2, 1);
            assertRates(LearningRateSchedule.cosine(8, 2), 8, 4, 0, 0);
        });
    }

    private static void assertRates(LearningRateSchedule schedule, double... byEpoch) {
        assertThat(DoubleStream.of(0, 1, 2, 3).map(schedule::rateAt).toArray()).containsExactly(byEpoch, within(1e-12));
    }
}
