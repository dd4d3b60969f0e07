package io.github.horovod4j.training;

import static io.github.horovod4j.training.Models.floats;
import static io.github.horovod4j.training.Models.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Passes and ranks that count by their samples. */
class BeginPassTest {
    private static final GradientOptions DEFAULTS = GradientOptions.defaults();

    @ParameterizedTest
    @MethodSource("io.github.horovod4j.training.GradientReducerTest#waysToAverage")
    void sharesCountByTheirSamplesAndAnEmptyOneNotAtAll(GradientOptions options) {
        InProcessJob.run(4, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, zeros("a", "b", "c"), options);
            for (int step = 0; step < 4; step++) {
                // Of the two empty shares, one gives NaN and the other says nothing.
                int role = (hvd.rank() + step) % 4;
                if (role < 3) {
                    reducer.beginPass(new int[] {3, 1, 0}[role]);
                    reducer.submit("a", floats(new float[] {2, 10, Float.NaN}[role]));
                }
                if (role == 1) {
                    reducer.submit("b", floats(8));
                } else if (role == 2) {
                    reducer.submit("c", floats(Float.NaN));
                }

                assertThat(reducer.synchronize().values().stream().map(tensor -> tensor.getDouble(0)))
                        .containsExactly(4.0, 2.0, 0.0);
            }
        });
    }

    @Test
    void ranksMayHaveDifferentNumbersOfPasses() {
        InProcessJob.run(2, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, zeros("w"), DEFAULTS.withPassesPerStep(3));
            int[] tokens = hvd.rank() == 0 ? new int[] {1, 2, 0} : new int[] {5};
            for (int step = 0; step < 2; step++) {
                for (int count : tokens) {
                    reducer.beginPass(count);
                    reducer.submit("w", floats(count == 0 ? Float.NaN : count));
                }
                assertThat(reducer.synchronize().get("w").getDouble(0)).isEqualTo((1 + 4 + 25) / 8.0);
            }
        });
    }

    @Test
    void aSumAddsEachRanksOwnMean() {
        InProcessJob.run(2, hvd -> {
            GradientReducer reducer = new GradientReducer(
                    hvd, zeros("w"), DEFAULTS.withOp(ReduceOp.SUM).withPassesPerStep(2));
            reducer.beginPass(1 + hvd.rank());
            reducer.submit("w", floats(8));
            reducer.beginPass(3 - hvd.rank());
            reducer.submit("w", floats(0));

            assertThat(reducer.synchronize().get("w").getDouble(0)).isEqualTo(2 + 4);
        });
    }

    @Test
    void aLocalStepIsByTheRanksOwnMean() {
        InProcessJob.run(2, hvd -> {
            Tensor weight = floats(0);
            DistributedOptimizer optimizer =
                    new DistributedOptimizer(hvd, Map.of("w", weight), Sgd.of(1), DEFAULTS.withLocalSteps(2));
            optimizer.beginPass(5 * hvd.rank());
            optimizer.step(Map.of("w", floats(hvd.rank() == 0 ? Float.NaN : 3)));

            assertThat(weight.getDouble(0)).isEqualTo(-3 * hvd.rank());
        });
    }

    @Test
    void aStepWithoutSamplesChangesNothing() {
        InProcessJob.run(2, hvd -> {
            Tensor weight = floats(3);
            DistributedOptimizer optimizer =
                    new DistributedOptimizer(hvd, Map.of("w", weight), Sgd.of(1).withWeightDecay(1));
            for (int step = 0; step < 2; step++) {
                optimizer.beginPass(0);
                optimizer.submit("w", floats(Float.NaN));
                assertThat(Gradients.clipNorm(optimizer.synchronize(), 1)).isZero();
                optimizer.step();
            }
            assertThat(weight.getDouble(0)).isEqualTo(3);
        });
    }

    @Test
    void weightedGradientsTravelWhileTheBackwardPassGoesOn() {
        InProcessJob.run(2, hvd -> {
            GradientReducer reducer =
                    new GradientReducer(hvd, Map.of("last", floats(new float[100]), "first", floats(0)));
            reducer.synchronize();
            long bytesBefore = hvd.statistics().tensorBytes();

            reducer.beginPass(1 + 2 * hvd.rank());
            reducer.submit("last", floats(new float[100]));
            hvd.barrier();
            await().pollInterval(Duration.ofMillis(2))
                    .until(() -> hvd.statistics().tensorBytes() > bytesBefore);
            hvd.barrier();
            reducer.submit("first", floats(4 * hvd.rank()));

            await().pollInterval(Duration.ofMillis(2))
                    .until(() -> hvd.statistics().tensorBytes() > bytesBefore + 400);
            assertThat(reducer.synchronize().get("first").getDouble(0)).isEqualTo(3);
        });
    }

    @Test
    void aRankThatForgetsItsSamplesFailsTheStepOnEveryRank() {
        InProcessJob.run(3, hvd -> {
            Tensor weight = floats(0);
            DistributedOptimizer optimizer = new DistributedOptimizer(hvd, Map.of("w", weight), Sgd.of(1));
            for (int step = 0; step < 2; step++) {
                if (hvd.rank() != 1) {
                    optimizer.beginPass(4);
                }
                optimizer.submit("w", floats(100));
                assertThatThrownBy(optimizer::step)
                        .isInstanceOfSatisfying(
                                OperationFailedException.class,
                                e -> assertThat(e.rank()).isEqualTo(1))
                        .hasMessageContainingAll("Rank 1 gave gradients without", "beginPass");
                optimizer.step(Map.of("w", floats(1)));
            }
            assertThat(weight.getDouble(0)).isEqualTo(-2);
        });
    }

    @Test
    void callsOutOfOrderAreRefusedAndChangeNothing() {
        InProcessJob.run(1, hvd -> {
            Tensor weight = floats(0);
            DistributedOptimizer optimizer =
                    new DistributedOptimizer(hvd, Map.of("w", weight), Sgd.of(1), DEFAULTS.withPassesPerStep(2));
            for (double count : new double[] {-1, Double.NaN, Double.POSITIVE_INFINITY}) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> optimizer.beginPass(count))
                        .withMessageContaining("number of samples");
            }
            optimizer.submit("w", floats(1));
            assertRefused(() -> optimizer.beginPass(1), "too late");
            optimizer.step();

            optimizer.beginPass(1);
            optimizer.submit("w", floats(8));
            assertRefused(() -> optimizer.submit("w", floats(100)), "\"w\" came twice in one backward pass");
            optimizer.beginPass(3);
            optimizer.submit("w", floats(0));
            assertRefused(() -> optimizer.beginPass(1), "raise withPassesPerStep");
            optimizer.synchronize();
            assertRefused(() -> optimizer.beginPass(1), "after synchronize()");
            optimizer.step();

            assertThat(weight.getDouble(0)).isEqualTo(-1 - 2);
        });
    }

    private static void assertRefused(Runnable call, String reason) {
        assertThatIllegalStateException().isThrownBy(call::run).withMessageContaining(reason);
    }
}
