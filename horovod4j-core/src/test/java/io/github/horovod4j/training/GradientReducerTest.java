package io.github.horovod4j.training;

import static io.github.horovod4j.training.Models.floats;
import static io.github.horovod4j.training.Models.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.ProcessSet;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class GradientReducerTest {
    private static final GradientOptions DEFAULTS = GradientOptions.defaults();

    static Stream<GradientOptions> waysToAverage() {
        return Stream.of(
                DEFAULTS,
                DEFAULTS.withGroups(1),
                DEFAULTS.withGroups(9).withPredivide(4),
                DEFAULTS.withGroups(List.of(List.of("c", "a"), List.of())),
                DEFAULTS.withCompression(Compression.float16()).withPredivide(2),
                DEFAULTS.withCompression(Compression.bfloat16()).withGroups(1),
                DEFAULTS.withCompression(Compression.topK(1)),
                DEFAULTS.withCompression(Compression.powerSgd(2)));
    }

    @ParameterizedTest
    @MethodSource("waysToAverage")
    void gradientsPairByNameInNewMemoryAndAbsentOnesAreZero(GradientOptions options) {
        InProcessJob.run(3, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, zeros("a", "b", "c"), options);
            for (int step = 1; step <= 3; step++) {
                Tensor a = floats(3 * step * hvd.rank());
                if (hvd.rank() == 1) {
                    reducer.submit("b", floats(6));
                }
                reducer.submit("a", a);
                Map<String, Tensor> result = reducer.synchronize();

                assertThat(result.keySet()).containsExactly("a", "b", "c");
                assertThat(result.get("a")).isSameAs(a);
                assertThat(result.values().stream().map(tensor -> tensor.getDouble(0)))
                        .containsExactly(3.0 * step, 2.0, 0.0);
            }
        });
    }

    @Test
    void aGradientTravelsWhileTheBackwardPassGoesOn() {
        InProcessJob.run(2, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, zeros("first", "last"));
            if (hvd.rank() == 0) {
                reducer.submit("last", floats(1));
            }
            // Not even the first submit waits for a rank that has no gradient.
            hvd.barrier();
            reducer.synchronize();

            long bytesBefore = hvd.statistics().tensorBytes();
            reducer.submit("last", floats(1));
            await().pollInterval(Duration.ofMillis(2))
                    .until(() -> hvd.statistics().tensorBytes() == bytesBefore + Float.BYTES);
            reducer.submit("first", floats(1));
            reducer.synchronize();
        });
    }

    @Test
    void passesAreSummedFromABufferThatIsReused() {
        InProcessJob.run(2, hvd -> {
            GradientReducer reducer = new GradientReducer(
                    hvd, zeros("w"), DEFAULTS.withPassesPerStep(3).withOp(ReduceOp.SUM));
            float[] buffer = new float[1];
            for (int passes : new int[] {3, 2, 0, 3}) {
                for (int pass = 1; pass <= passes; pass++) {
                    buffer[0] = pass;
                    reducer.submit("w", Tensor.wrap(buffer));
                }
                if (passes == 3) {
                    assertThatIllegalStateException()
                            .isThrownBy(() -> reducer.submit("w", floats(1)))
                            .withMessageContainingAll("\"w\"", "withPassesPerStep");
                }
                assertThat(reducer.synchronize().get("w").getDouble(0)).isEqualTo(passes * (passes + 1.0));
            }
        });
    }

    @Test
    void predivideKeepsLargeGradientsWithinFloat16() {
        GradientOptions options =
                DEFAULTS.withCompression(Compression.float16()).withPredivide(1024);
        InProcessJob.run(2, hvd -> {
            Tensor gradient = floats(1 << 20);
            new GradientReducer(hvd, zeros("w"), options).reduce(Map.of("w", gradient));
            assertThat(gradient.getDouble(0)).isEqualTo(1 << 20);
        });
    }

    @Test
    void differentModelsNameTheFirstParameterThatDiffersAndTheJobGoesOn() {
        InProcessJob.run(4, hvd -> {
            ProcessSet set = hvd.addProcessSet(1, 2, 3);
            if (!set.isMember()) {
                return;
            }
            Map<String, Tensor> extra = hvd.rank() == 3 ? zeros("z", "y", "x") : zeros("z", "x");
            assertThatThrownBy(() -> new GradientReducer(set, extra).reduce(extra))
                    .isInstanceOfSatisfying(
                            OperationFailedException.class,
                            e -> assertThat(e.rank()).isEqualTo(3))
                    .hasMessageContainingAll("different models", "\"y\" is missing on rank 1", "FLOAT32[1] on rank 3");

            Map<String, Tensor> wider = zeros("z", "y", "x");
            if (hvd.rank() == 2) {
                wider.put("y", floats(0, 0));
                wider.put("x", floats(0, 0));
            }
            assertThatThrownBy(() -> new GradientReducer(set, wider).synchronize())
                    .hasMessageContaining("\"y\" is FLOAT32[1] on rank 1, but FLOAT32[2] on rank 2");

            GradientOptions own = hvd.rank() == 2 ? DEFAULTS.withOp(ReduceOp.SUM) : DEFAULTS;
            assertThatThrownBy(() -> new GradientReducer(set, zeros("w"), own).synchronize())
                    .hasMessageContaining("SUM with compression none on rank 2");

            Map<String, Tensor> reordered = hvd.rank() == 1 ? zeros("a", "b") : zeros("b", "a");
            assertThat(new GradientReducer(set, reordered)
                            .reduce(Map.of("a", floats(hvd.rank())))
                            .get("a")
                            .getDouble(0))
                    .isEqualTo(2);
        });
    }

    @Test
    void aNewReducerPairsWithOnesThatHaveStepped() {
        InProcessJob.run(2, hvd -> {
            GradientReducer veteran = new GradientReducer(hvd, zeros("w"));
            veteran.synchronize();
            GradientReducer reducer = hvd.rank() == 0 ? veteran : new GradientReducer(hvd, zeros("w"));
            assertThat(reducer.reduce(Map.of("w", floats(hvd.rank()))).get("w").getDouble(0))
                    .isEqualTo(0.5);
        });
    }

    @ParameterizedTest
    @MethodSource("waysToAverage")
    void aRankThatHasJoinedDoesNotCount(GradientOptions options) {
        InProcessJob.run(3, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, zeros("a", "b", "c"), options);
            if (hvd.rank() > 0) {
                assertThat(reducer.reduce(Map.of("a", floats(4 * hvd.rank())))
                                .get("a")
                                .getDouble(0))
                        .isEqualTo(6);
                reducer.beginPass(hvd.rank() == 1 ? 3 : 1);
                reducer.submit("a", floats(4 * hvd.rank()));
                assertThat(reducer.synchronize().get("a").getDouble(0)).isEqualTo(5);
            }
            hvd.join();
        });
    }

    @ParameterizedTest
    @MethodSource("waysToAverage")
    void reduceUsedLeavesOutWhatNoRankHasGiven(GradientOptions options) {
        InProcessJob.run(2, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, zeros("a", "b", "c"), options);
            for (String name : List.of("a", "b", "c")) {
                Map<String, Tensor> used = reducer.reduceUsed(hvd.rank() == 1 ? Map.of(name, floats(6)) : Map.of());

                assertThat(used).containsOnlyKeys(name);
                assertThat(used.get(name).getDouble(0)).isEqualTo(3);
            }
        });
    }

    @Test
    void aFailedStepIsForgotten() {
        InProcessJob.run(2, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, zeros("w"));
            if (hvd.rank() == 1) {
                hvd.abort(new IllegalStateException("lost"));
            }
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThatThrownBy(() -> reducer.reduce(zeros("w"))).isInstanceOf(JobFailedException.class);
            }
        });
    }

    @Test
    void badGradientsAreRefusedAndChangeNothing() {
        InProcessJob.run(1, hvd -> {
            GradientReducer reducer = new GradientReducer(hvd, zeros("w"));
            Tensor readOnly = Tensor.wrap(ByteBuffer.allocate(4).asReadOnlyBuffer(), DataType.FLOAT32, 1);
            Map.of(
                            "no parameter \"v\"", zeros("w", "v"),
                            "is FLOAT32[2], but the parameter is FLOAT32[1]", Map.of("w", floats(1, 2)),
                            "is FLOAT64[1]", Map.of("w", Tensor.wrap(new double[1])),
                            "read-only", Map.of("w", readOnly))
                    .forEach((reason, gradients) -> assertThatIllegalArgumentException()
                            .isThrownBy(() -> reducer.reduce(gradients))
                            .withMessageContaining(reason));
            assertThat(reducer.reduce(Map.of("w", floats(5))).get("w").getDouble(0))
                    .isEqualTo(5);
        });
    }

    @Test
    void badOptionsAreRefused() {
        InProcessJob.run(1, hvd -> {
            Map.of(
                            "Predivide applies to AVERAGE",
                                    DEFAULTS.withOp(ReduceOp.SUM).withPredivide(2),
                            "cannot go with topK",
                                    DEFAULTS.withOp(ReduceOp.ADASUM).withCompression(Compression.topK(0.1)),
                            "need a DistributedOptimizer", DEFAULTS.withLocalSteps(2),
                            "\"w\" twice", DEFAULTS.withGroups(List.of(List.of("w"), List.of("w"))),
                            "\"v\", which is not", DEFAULTS.withGroups(List.of(List.of("v"))))
                    .forEach((reason, options) -> assertThatIllegalArgumentException()
                            .isThrownBy(() -> new GradientReducer(hvd, zeros("w"), options))
                            .withMessageContaining(reason));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> new GradientReducer(hvd, Map.of("count", Tensor.wrap(new long[1]))))
                    .withMessageContaining("\"count\" is INT64[1]");
        });
        assertThatIllegalArgumentException().isThrownBy(() -> DEFAULTS.withOp(ReduceOp.MAX));
        assertThatIllegalArgumentException().isThrownBy(() -> DEFAULTS.withPredivide(Double.NaN));
        assertThatIllegalArgumentException().isThrownBy(() -> Compression.topK(0));
    }
}
