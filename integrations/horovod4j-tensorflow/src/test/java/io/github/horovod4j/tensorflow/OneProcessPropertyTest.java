package io.github.horovod4j.tensorflow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.integrations.ExampleContract;
import io.github.horovod4j.internal.training.MasterWeights;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Checkpoints;
import io.github.horovod4j.training.Gradients;
import io.github.horovod4j.training.Replicas;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.tensorflow.Graph;
import org.tensorflow.Operand;
import org.tensorflow.Session;
import org.tensorflow.framework.optimizers.AdaGrad;
import org.tensorflow.framework.optimizers.Adam;
import org.tensorflow.framework.optimizers.GradientDescent;
import org.tensorflow.framework.optimizers.Momentum;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.op.Op;
import org.tensorflow.op.Ops;
import org.tensorflow.types.TBfloat16;
import org.tensorflow.types.TFloat16;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TFloat64;
import org.tensorflow.types.family.TType;

/** Random small graphs end alike on one rank and on several, however the batches are shared and wherever they stop. */
class OneProcessPropertyTest {
    private static final int STEPS = 4;
    private static final int UNITS = 3;

    /** Their updates are smooth in the gradient, so rounding stays small. */
    private static final List<Function<Graph, Optimizer>> OPTIMIZERS = List.of(
            graph -> new GradientDescent(graph, 0.1f),
            graph -> new Momentum(graph, 0.05f, 0.9f),
            graph -> new AdaGrad(graph, 0.1f, 0.5f),
            graph -> new Adam(graph, 0.05f, 0.9f, 0.99f, 0.1f));

    /** All that a seed decides, the same for any number of ranks. */
    private static final class Training implements AutoCloseable {
        final Model model = new Model();
        final Horovod hvd;
        final long seed;
        final Op track;
        final DistributedMinimizer minimizer;
        final boolean clips;

        Training(Horovod hvd, long seed) {
            this.hvd = hvd;
            this.seed = seed;
            Random random = randomOf(seed, -1);
            Ops tf = model.tf;
            List<Class<? extends TType>> types =
                    List.of(TFloat32.class, TFloat64.class, TFloat16.class, TBfloat16.class);
            int typeCount = random.nextBoolean() ? 2 : types.size();
            Operand<TFloat32> units = model.x;
            Operand<TFloat32> weight = null;
            for (int layer = 0, layers = 1 + random.nextInt(4); layer < layers; layer++) {
                Operand<TFloat32> own = model.wide(
                        model.variable("layer" + layer, types.get(random.nextInt(typeCount)), values(random, UNITS)));
                weight = switch (layer == 0 ? 0 : random.nextInt(4)) {
                    case 1 -> tf.stopGradient(own);
                    case 2 -> weight; // tied, which leaves its own unused
                    default -> own;
                };
                units = tf.math.tanh(tf.math.add(tf.math.mul(units, weight), model.x));
            }
            track = model.track(model.variable("movingMean", 0));
            Operand<TFloat32> loss = model.mean(tf.math.square(tf.math.sub(units, tf.math.sin(model.x))));
            Optimizer optimizer =
                    OPTIMIZERS.get(random.nextInt(OPTIMIZERS.size())).apply(model.graph);
            clips = random.nextBoolean();
            minimizer = new DistributedMinimizer(hvd, model.session, optimizer, loss);
        }

        void train(int from, int to) {
            for (int step = from; step < to; step++) {
                Random random = randomOf(seed, step);
                for (int passes = random.nextInt(3); passes > 0; passes--) {
                    minimizer.accumulate(share(random)).close();
                }
                minimizer
                        .step(share(random), gradients -> Gradients.clipNorm(gradients, clips ? 0.02 : 100))
                        .close();
            }
        }

        /** Deals each sample to any rank, so shares are uneven and often empty. */
        private Session.Runner share(Random random) {
            float[] batch = values(random, 1 + random.nextInt(7));
            int count = 0;
            for (float sample : batch.clone()) {
                if (random.nextInt(60) % hvd.size() == hvd.rank()) {
                    batch[count++] = sample;
                }
            }
            return model.feed(Arrays.copyOf(batch, count)).addTarget(track);
        }

        @Override
        public void close() {
            model.close();
        }
    }

    /** Neighbouring seeds would begin with nearly the same number. */
    private static Random randomOf(long seed, int part) {
        return new Random(new SplittableRandom(100 * seed + part).nextLong());
    }

    private static float[] values(Random random, int count) {
        float[] values = new float[count];
        for (int index = 0; index < count; index++) {
            values[index] = random.nextFloat(-1, 1);
        }
        return values;
    }

    @BeforeAll
    static void needNativeLibraries() {
        ExampleContract.needNativeLibraries();
    }

    static LongStream seeds() {
        return LongStream.range(0, Long.getLong("seeds", 16));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void ranksThatStopAndResumeEndAsOneProcess(long seed, @TempDir Path path) {
        Random random = randomOf(seed, -2);
        int stop = random.nextInt(STEPS + 1);
        Map<String, Tensor> expected = InProcessJob.call(1, hvd -> {
                    try (Training alone = new Training(hvd, seed)) {
                        alone.train(0, STEPS);
                        return Model.stateOf(alone.minimizer);
                    }
                })
                .get(0);

        InProcessJob.run(2 + random.nextInt(4), hvd -> {
            try (Training first = new Training(hvd, seed);
                    CheckpointFolder folder = CheckpointFolder.open(path)) {
                first.train(0, stop);
                if (hvd.rank() == 0) {
                    first.minimizer.withState(state -> folder.save(stop, state));
                }
            }
        });
        InProcessJob.run(2 + random.nextInt(4), hvd -> {
            try (Training resumed = new Training(hvd, seed);
                    CheckpointFolder folder = CheckpointFolder.open(path)) {
                resumed.minimizer.withState(state ->
                        assertThat(Checkpoints.resume(hvd, folder, state)).hasValue(stop));
                resumed.train(stop, STEPS);
                resumed.minimizer.withState(state -> Replicas.check(hvd, state));
                assertAlike(Model.stateOf(resumed.minimizer), expected);
            }
        });
    }

    /** TensorFlow rounds each rank's gradient of a 16-bit variable, and such a variable may round the other way. */
    private static void assertAlike(Map<String, Tensor> actual, Map<String, Tensor> expected) {
        assertThat(actual.keySet()).isEqualTo(expected.keySet());
        boolean hasMasters = expected.keySet().stream().anyMatch(name -> name.startsWith("master/"));
        expected.forEach((name, tensor) -> {
            double tolerance = MasterWeights.areNeededFor(tensor.dataType()) ? 0x1p-7 : hasMasters ? 2e-3 : 2e-6;
            assertThat(actual.get(name).toDoubleArray())
                    .as(name)
                    .containsExactly(tensor.toDoubleArray(), within(tolerance));
        });
    }
}
