package io.github.horovod4j.tensorflow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.integrations.ExampleContract;
import io.github.horovod4j.training.Replicas;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.tensorflow.ConcreteFunction;
import org.tensorflow.Graph;
import org.tensorflow.Operand;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.Signature;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.op.Op;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.Variable;
import org.tensorflow.op.random.Multinomial;
import org.tensorflow.op.random.RandomGamma;
import org.tensorflow.op.random.RandomShuffle;
import org.tensorflow.op.random.RandomStandardNormal;
import org.tensorflow.op.random.RandomUniform;
import org.tensorflow.op.random.RandomUniformInt;
import org.tensorflow.op.random.TruncatedNormal;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TInt32;

/** Dropout and other random operations, across ranks, steps and a resume. */
class RandomOpsTest {
    private static final int UNITS = 64;

    /** The weights' gradient is the mask. */
    private static final class Dropout {
        final Model model;
        final Operand<TFloat32> mask;
        final DistributedMinimizer minimizer;

        Dropout(Horovod hvd, Model model, long seed) {
            this.model = model;
            Ops tf = model.tf;
            Operand<TFloat32> units = tf.math.mul(model.x, model.variable("weights", new float[UNITS]));
            Operand<TFloat32> uniform =
                    tf.random.randomUniform(tf.shape(units), TFloat32.class, RandomUniform.seed(seed));
            mask = tf.withName("mask").math.floor(tf.math.add(uniform, tf.constant(0.5f)));
            model.session.initialize(); // a graph that has run can no longer be changed
            Operand<TFloat32> kept = tf.math.addN(List.of(tf.math.mul(units, mask), tf.zerosLike(mask)));
            minimizer = model.descend(hvd, tf.reduceSum(kept, tf.array(0, 1)));
        }

        float[] step() {
            try (Result result = minimizer.step(model.feed(1).fetch("mask"))) {
                return Model.floats(result.get("mask").orElseThrow());
            }
        }
    }

    @BeforeAll
    static void needNativeLibraries() {
        ExampleContract.needNativeLibraries();
    }

    private static List<String> masksOfTwoRanksInThreeSteps(long seed) {
        return InProcessJob.call(2, hvd -> {
                    try (Model model = new Model()) {
                        Dropout dropout = new Dropout(hvd, model, seed);
                        return Stream.generate(dropout::step)
                                .limit(3)
                                .map(Arrays::toString)
                                .toList();
                    }
                })
                .stream()
                .flatMap(List::stream)
                .toList();
    }

    @Test
    void ranksSeededAlikeDropOtherUnitsInEachStepButTheSameInEachJob() {
        assertThat(masksOfTwoRanksInThreeSteps(7))
                .doesNotHaveDuplicates()
                .isEqualTo(masksOfTwoRanksInThreeSteps(7))
                .doesNotContainAnyElementsOf(masksOfTwoRanksInThreeSteps(8));
    }

    @Test
    void withoutASeedEachJobDiffers() {
        assertThat(masksOfTwoRanksInThreeSteps(0))
                .doesNotHaveDuplicates()
                .doesNotContainAnyElementsOf(masksOfTwoRanksInThreeSteps(0));
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 7})
    void aResumedJobDropsWhatTheOriginalWouldHave(long seed) {
        Model.onRanks(2, (hvd, model) -> {
            Dropout original = new Dropout(hvd, model, seed);
            original.step();
            try (Model fresh = new Model()) {
                Dropout resumed = new Dropout(hvd, fresh, seed);
                Model.load(resumed.minimizer, Model.stateOf(original.minimizer));

                assertThat(resumed.step()).containsExactly(original.step());
                resumed.minimizer.withState(state -> Replicas.check(hvd, state));
            }
        });
    }

    @Test
    void fetchesTargetsAndGradientsSeeOneMaskWhichMayAlsoBeFed() {
        Model.onRanks(1, (hvd, model) -> {
            Dropout dropout = new Dropout(hvd, model, 7);
            Variable<TFloat32> last = model.variable("last", new float[UNITS]);
            Op keep = model.tf.assign(last, model.tf.reshape(dropout.mask, model.tf.array(UNITS)));

            try (Result result =
                    dropout.minimizer.step(model.feed(1).fetch(dropout.mask).addTarget(keep))) {
                assertThat(Model.floats(result.get(0)))
                        .contains(0, 1)
                        .containsExactly(Model.floats(result.get(1)))
                        .containsExactly(model.read(last));
            }
            TFloat32 none = model.tensor(Shape.of(1, UNITS), new float[UNITS]);
            try (Result result = dropout.minimizer.step(model.feed(1).feed(dropout.mask, none))) {
                assertThat(Model.floats(result.get(0))).containsOnly(0);
            }
        });
    }

    static Stream<Function<Ops, Operand<?>>> seededDraws() {
        return Stream.of(
                tf -> tf.random.randomStandardNormal(tf.array(UNITS), TFloat32.class, RandomStandardNormal.seed(1L)),
                tf -> tf.random.truncatedNormal(tf.array(UNITS), TFloat32.class, TruncatedNormal.seed(1L)),
                tf -> tf.random.randomUniformInt(
                        tf.array(UNITS), tf.constant(0), tf.constant(9), RandomUniformInt.seed(1L)),
                tf -> tf.random.randomShuffle(
                        tf.range(tf.constant(0), tf.constant(UNITS), tf.constant(1)), RandomShuffle.seed(1L)),
                tf -> tf.random.multinomial(
                        tf.constant(new float[1][9]), tf.constant(UNITS), TInt32.class, Multinomial.seed(1L)));
    }

    @ParameterizedTest
    @MethodSource("seededDraws")
    void otherDistributionsDifferByRankToo(Function<Ops, Operand<?>> draw) {
        Model.onRanks(2, (hvd, model) -> {
            Operand<TFloat32> noise = model.wide(draw.apply(model.tf));
            Operand<TFloat32> loss = model.linearLoss(model.tf.math.mul(model.variable("weight", 0), noise));

            try (Result result = model.descend(hvd, loss).step(model.feed(1).fetch(noise))) {
                String drawn = Arrays.toString(Model.floats(result.get(0)));
                assertThat(hvd.allgatherObject("drawn", drawn, Codec.strings())).doesNotHaveDuplicates();
            }
        });
    }

    static Stream<Function<Ops, Operand<?>>> seededDrawsOutOfReach() {
        Function<Ops, Operand<TFloat32>> uniform =
                tf -> tf.random.randomUniform(tf.array(1), TFloat32.class, RandomUniform.seed(1L));
        return Stream.of(
                tf -> tf.random.randomGamma(tf.array(1), tf.constant(1f), RandomGamma.seed(1L)),
                tf -> {
                    try (ConcreteFunction function = ConcreteFunction.create(inner -> Signature.builder()
                            .input("scale", inner.placeholder(TFloat32.class))
                            .output("noise", uniform.apply(inner))
                            .build())) {
                        return tf.call(function, tf.constant(1f));
                    }
                },
                tf -> ((Graph) tf.scope().env())
                        .whileLoop(
                                new Output<?>[] {uniform.apply(tf).asOutput()},
                                (graph, in, out) -> out[0] =
                                        Ops.create(graph).constant(false).asOutput(),
                                (graph, in, out) -> out[0] =
                                        Ops.create(graph).identity(in[0]).asOutput(),
                                "loop")[0]);
    }

    @ParameterizedTest
    @MethodSource("seededDrawsOutOfReach")
    void aSeededGeneratorOutOfReachIsRefused(Function<Ops, Operand<?>> draw) {
        Model.onRanks(2, (hvd, model) -> {
            Operand<TFloat32> noise = model.wide(draw.apply(model.tf));
            Operand<TFloat32> loss = model.linearLoss(model.tf.math.mul(model.variable("weight", 0), noise));

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> model.descend(hvd, loss))
                    .withMessageContainingAll("draws random numbers", "Remove the seed");
        });
    }
}
