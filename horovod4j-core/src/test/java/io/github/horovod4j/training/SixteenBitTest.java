package io.github.horovod4j.training;

import static io.github.horovod4j.training.Models.floats;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class SixteenBitTest {
    private static final GradientOptions DEFAULTS = GradientOptions.defaults();

    static Stream<DataType> types() {
        return Stream.of(DataType.FLOAT16, DataType.BFLOAT16);
    }

    private static Tensor narrow(DataType type, float... values) {
        return Tensor.allocate(type, values.length).copyFrom(floats(values));
    }

    @ParameterizedTest
    @MethodSource("types")
    void passesAreSummedBeyondWhatTheTypeCanCount(DataType type) {
        InProcessJob.run(2, hvd -> {
            for (int passes : new int[] {512, 4096}) {
                GradientReducer reducer =
                        new GradientReducer(hvd, Map.of("w", narrow(type, 0)), DEFAULTS.withPassesPerStep(passes));
                Tensor gradient = narrow(type, 1);
                IntStream.range(0, passes).forEach(pass -> reducer.submit("w", gradient));

                assertThat(reducer.synchronize().get("w")).isSameAs(gradient);
                assertThat(gradient.getDouble(0)).isEqualTo(passes);
            }
        });
    }

    @ParameterizedTest
    @MethodSource("types")
    void anOptimizerIsGivenTheMeanUnroundedWhateverTypeEachRankSent(DataType type) {
        InProcessJob.run(2, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, Map.of("w", narrow(type, 0)));
            Tensor mean = reducer.reduceUsed(Map.of("w", hvd.rank() == 0 ? narrow(type, 8192) : floats(1)))
                    .get("w");

            assertThat(mean.dataType()).isEqualTo(DataType.FLOAT32);
            assertThat(mean.getDouble(0)).isEqualTo(4096.5);
        });
    }

    @ParameterizedTest
    @MethodSource("types")
    void updatesThatAreEachRoundedAwayAddUp(DataType type) {
        InProcessJob.run(2, hvd -> {
            for (GradientOptions options : List.of(DEFAULTS, DEFAULTS.withLocalSteps(7))) {
                Tensor weight = narrow(type, 16);
                DistributedOptimizer optimizer =
                        new DistributedOptimizer(hvd, Map.of("w", weight), Sgd.of(0.001), options);
                for (int step = 0; step < 500; step++) {
                    optimizer.step(Map.of("w", narrow(type, 2 * hvd.rank())));
                }
                optimizer.endLocalSteps();

                assertThat(weight.getDouble(0)).isEqualTo(15.5);
            }
        });
    }

    @ParameterizedTest
    @MethodSource("types")
    void theMasterFollowsTheWeightsThatTheProgramWrites(DataType type) {
        InProcessJob.run(1, hvd -> {
            Tensor weights = narrow(type, 1, 1);
            float rate = 0x1p-14f;
            DistributedOptimizer optimizer = new DistributedOptimizer(hvd, Map.of("w", weights), Sgd.of(rate));
            optimizer.step(Map.of("w", floats(1, 1)));
            weights.setDouble(1, 3);
            optimizer.step(Map.of("w", floats(1, 1)));

            assertThat(optimizer.sharedState().get("master/w").toFloatArray()).containsExactly(1 - 2 * rate, 3 - rate);
            assertThat(weights.toFloatArray()).containsExactly(1, 3);
        });
    }
}
