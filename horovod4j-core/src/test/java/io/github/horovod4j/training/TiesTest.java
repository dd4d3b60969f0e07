package io.github.horovod4j.training;

import static io.github.horovod4j.training.Models.floats;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.internal.training.Ties;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** One memory under several names. */
class TiesTest {
    private static final GradientOptions DEFAULTS = GradientOptions.defaults();

    private static Tensor viewOf(ByteBuffer memory) {
        return Tensor.wrap(memory.duplicate().order(ByteOrder.nativeOrder()), DataType.FLOAT32, 1);
    }

    static Stream<IntFunction<Map<String, Tensor>>> tiedModels() {
        return Stream.of(
                rank -> {
                    float[] shared = {0};
                    return Map.of("head", Tensor.wrap(shared), "embedding", Tensor.wrap(shared));
                },
                rank -> {
                    ByteBuffer shared = ByteBuffer.allocateDirect(Float.BYTES);
                    Map<String, Tensor> model = new LinkedHashMap<>();
                    model.put(rank == 0 ? "head" : "embedding", viewOf(shared));
                    model.put(rank == 0 ? "embedding" : "head", viewOf(shared));
                    return model;
                });
    }

    @ParameterizedTest
    @MethodSource("tiedModels")
    void aTiedParameterIsSummedClippedDecayedAndStoredOnce(IntFunction<Map<String, Tensor>> models) {
        InProcessJob.run(2, hvd -> {
            Map<String, Tensor> model = models.apply(hvd.rank());
            model.get("head").setDouble(0, 16 + hvd.rank());
            DistributedOptimizer optimizer = new DistributedOptimizer(
                    hvd,
                    model,
                    Sgd.of(1).withWeightDecay(0.5),
                    DEFAULTS.withGroups(List.of(List.of("head", "embedding"))));
            optimizer.broadcast(0);
            for (double expected : new double[] {6, 1}) {
                optimizer.submit("head", floats(4 * hvd.rank()));
                optimizer.submit("embedding", floats(2));
                assertThat(Gradients.clipNorm(optimizer.synchronize(), 2)).isEqualTo(4);
                optimizer.step();
                assertThat(model.get("head").getDouble(0)).isEqualTo(expected);
            }

            assertThat(Checkpoints.stateOf(model, Map.of())).containsOnlyKeys("embedding");
            assertThat(new DistributedOptimizer(hvd, model, AdaGrad.of(1)).sharedState())
                    .containsKey("sumOfSquares/embedding")
                    .doesNotContainKey("sumOfSquares/head");
        });
    }

    @ParameterizedTest
    @MethodSource("tiedModels")
    void oneGradientThatIsShownUnderBothNamesCountsOnceInEachPass(IntFunction<Map<String, Tensor>> models) {
        InProcessJob.run(2, hvd -> {
            Map<String, Tensor> model = models.apply(hvd.rank());
            DistributedOptimizer optimizer =
                    new DistributedOptimizer(hvd, model, Sgd.of(1), DEFAULTS.withPassesPerStep(2));
            Tensor gradient = floats(4);
            for (List<String> names : List.of(List.of("head", "embedding"), List.of("embedding"))) {
                optimizer.beginPass(1);
                optimizer.submit("head", gradient);
                optimizer.beginPass(1);
                names.forEach(name -> optimizer.submit(name, gradient));

                assertThat(optimizer.synchronize().get("embedding").getDouble(0))
                        .isEqualTo(4);
                optimizer.step();
            }
        });
    }

    @Test
    void equalTensorsInSeparateMemoryAreNotTied() {
        Map<String, Tensor> model = Map.of(
                "a", viewOf(ByteBuffer.allocateDirect(Float.BYTES)),
                "b", viewOf(ByteBuffer.allocateDirect(Float.BYTES)),
                "c", floats(0),
                "d", floats(0));

        assertThat(Checkpoints.stateOf(model, Map.of())).isEqualTo(model);
    }

    @Test
    void aTieOnSomeRanksOnlyIsRefused() {
        InProcessJob.run(2, hvd -> {
            Tensor shared = floats(0);
            Map<String, Tensor> model = Map.of("a", shared, "b", hvd.rank() == 0 ? shared : floats(0));

            assertThatThrownBy(new DistributedOptimizer(hvd, model, Sgd.of(1))::step)
                    .hasMessageContaining("\"b\" is missing on rank 0");
        });
    }

    @Test
    void clippingAndAveragingTakeATensorOnce() {
        InProcessJob.run(2, hvd -> {
            Tensor shared = floats(6 + 4 * hvd.rank());
            Map<String, Tensor> tensors = Map.of("a", shared, "b", shared);
            Replicas.average(hvd, tensors);

            assertThat(Gradients.clipNorm(tensors, 4)).isEqualTo(8);
            assertThat(shared.getDouble(0)).isEqualTo(4);
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT32", "BFLOAT16"})
    void aReducerGivesEachParameterItsResultThoughTheirGradientsCameInOneTensor(DataType type) {
        InProcessJob.run(2, hvd -> {
            IntFunction<Tensor> gradientOf = value -> Tensor.allocate(type, 1).copyFrom(floats(value));
            GradientReducer reducer = new GradientReducer(
                    hvd, Map.of("a", gradientOf.apply(0), "b", gradientOf.apply(0)), DEFAULTS.withOp(ReduceOp.SUM));
            for (int step = 0; step < 2; step++) {
                Tensor shared = gradientOf.apply(1 + hvd.rank());
                reducer.submit("a", shared);
                reducer.submit("b", shared);
                reducer.synchronize();
                assertThat(shared.getDouble(0)).isEqualTo(3);
            }

            Tensor a = gradientOf.apply(1);
            Tensor b = hvd.rank() == 0 ? a : gradientOf.apply(5);
            Map<String, Tensor> sums = reducer.reduce(Map.of("a", a, "b", b));
            assertThat(sums.get("a").getDouble(0)).isEqualTo(2);
            assertThat(sums.get("b").getDouble(0)).isEqualTo(6);
            if (hvd.rank() == 1) {
                assertThat(sums).isEqualTo(Map.of("a", a, "b", b));
            }
        });
    }

    @Test
    void oneOverlapIsFoundAmongManySlicesOfAnArray() {
        Tensor flat = Tensor.wrap(new float[100_000]);
        Map<String, Tensor> slices = new LinkedHashMap<>();
        for (int start = 99_998; start >= 0; start -= 2) {
            slices.put("p" + start, flat.slice(start, start + 2L));
        }
        slices.put("empty", flat.slice(501, 501));
        Ties.checkWritable(slices);

        slices.put("inside", flat.slice(501, 502));
        assertThatThrownBy(() -> Ties.checkWritable(slices)).hasMessageContaining("\"p500\" and \"inside\" share");
    }
}
