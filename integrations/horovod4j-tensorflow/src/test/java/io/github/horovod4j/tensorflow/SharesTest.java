package io.github.horovod4j.tensorflow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.examples.data.IdxFolder;
import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.integrations.ExampleContract;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.tensorflow.example.Network;
import io.github.horovod4j.testing.Needs;
import io.github.horovod4j.training.GradientOptions;
import io.github.horovod4j.training.ShardSampler;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.tensorflow.Graph;
import org.tensorflow.Operand;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.framework.data.Dataset;
import org.tensorflow.framework.data.DatasetIterator;
import org.tensorflow.framework.optimizers.Adam;
import org.tensorflow.framework.optimizers.GradientDescent;
import org.tensorflow.framework.optimizers.Momentum;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.op.core.Variable;
import org.tensorflow.types.TFloat32;

/** How much each rank and each pass counts. */
class SharesTest {
    private static final Path FASHION = Path.of("/usr/share/datasets/fashion-mnist");
    private static final float[][] UNEVEN = {{1, 2, 3}, {10}, {}};

    @BeforeAll
    static void needNativeLibraries() {
        ExampleContract.needNativeLibraries();
    }

    @Test
    void sharesCountByTheirSamplesAndAnEmptyOneNotAtAll() {
        Model.onRanks(3, (hvd, model) -> {
            Variable<TFloat32> weight = model.variable("weight", 0);
            Operand<TFloat32> loss = model.linearLoss(weight);

            try (Result result =
                    model.descend(hvd, loss).step(model.feed(UNEVEN[hvd.rank()]).fetch(loss))) {
                assertThat(result.size()).isEqualTo(2);
                assertThat(Model.floats(result.get(1))).containsExactly(new float[] {4}, within(1e-6f));
            }
            assertThat(model.read(weight)).containsExactly(new float[] {-4}, within(1e-6f));
        });
    }

    @Test
    void aGivenCountOverridesTheRowsAndWithZeroNothingNeedBeFed() {
        Model.onRanks(3, (hvd, model) -> {
            Variable<TFloat32> weight = model.variable("weight", 0);
            DistributedMinimizer minimizer = model.descend(hvd, model.linearLoss(weight));

            Session.Runner runner = hvd.rank() == 2 ? model.session.runner() : model.feed(UNEVEN[hvd.rank()]);
            minimizer.step(runner, new int[] {1, 3, 0}[hvd.rank()]).close();

            assertThat(model.read(weight)).containsExactly(new float[] {-8}, within(1e-6f));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> minimizer.step(model.feed(1), -1))
                    .withMessageContainingAll("rank " + hvd.rank(), "-1");
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aStepInWhichNoRankHasSamplesChangesNothing(boolean isSum) {
        Model.onRanks(2, (hvd, model) -> {
            Operand<TFloat32> loss = model.linearLoss(model.variable("weight", 0));
            Optimizer adam = new Adam(model.graph);
            GradientOptions options = GradientOptions.defaults().withOp(isSum ? ReduceOp.SUM : ReduceOp.AVERAGE);
            var minimizer = new DistributedMinimizer(hvd, model.session, adam, adam.computeGradients(loss), options);
            minimizer.step(model.feed(1)).close();
            Map<String, Tensor> before = Model.stateOf(minimizer);
            before.remove("random");

            minimizer.step(model.feed()).close();

            Map<String, Tensor> after = Model.stateOf(minimizer);
            before.forEach((name, value) ->
                    assertThat(after.get(name).toFloatArray()).as(name).containsExactly(value.toFloatArray()));
        });
    }

    @Test
    void theExamplesNetworkTakesAnEmptyShare() throws Exception {
        Needs.that(Files.isDirectory(FASHION), "Debian's dataset-fashion-mnist");
        Images images = IdxFolder.read(FASHION).test();
        IntFunction<float[]> train = size -> InProcessJob.call(size, hvd -> {
                    try (Graph graph = new Graph();
                            Network network = new Network(graph, images.pixelsPerImage());
                            Session session = new Session(graph)) {
                        var minimizer = new DistributedMinimizer(hvd, session, new Momentum(graph), network.loss());
                        int[] share = ShardSampler.inOrder(hvd, 2).nextShare(2);
                        minimizer
                                .step(network.feed(session, images, share).fetch(network.loss()))
                                .close();
                        return network.weights(session);
                    }
                })
                .get(size - 1);

        assertThat(train.apply(3)).containsExactly(train.apply(1), within(1e-6f));
    }

    @Test
    void passesCountByTheirSamples() {
        Model.onRanks(2, (hvd, model) -> {
            Variable<TFloat32> weight = model.variable("weight", 0);
            DistributedMinimizer minimizer = model.descend(hvd, model.linearLoss(weight));

            try (Result result =
                    minimizer.accumulate(model.feed(UNEVEN[hvd.rank()]).fetch(weight))) {
                assertThat(result.keySet()).containsExactly("weight:0");
            }
            minimizer.step(hvd.rank() == 0 ? model.feed() : model.feed(9)).close();

            assertThat(model.read(weight)).containsExactly(new float[] {-5}, within(1e-6f));
        });
    }

    @Test
    void aSummedLossIsSummedOverRanksAndPasses() {
        Model.onRanks(3, (hvd, model) -> {
            Variable<TFloat32> weight = model.variable("weight", 0);
            Operand<TFloat32> loss = model.tf.reduceSum(model.tf.math.mul(model.x, weight), model.tf.array(0, 1));
            Optimizer optimizer = new GradientDescent(model.graph, 1);
            GradientOptions summing = GradientOptions.defaults().withOp(ReduceOp.SUM);
            var minimizer =
                    new DistributedMinimizer(hvd, model.session, optimizer, optimizer.computeGradients(loss), summing);

            minimizer.accumulate(model.feed(UNEVEN[hvd.rank()])).close();
            minimizer.step(model.feed(1)).close();

            assertThat(model.read(weight)).containsExactly(-19);
        });
    }

    @Test
    void restoringTheStateForgetsThePassesSinceThen() {
        Model.onRanks(2, (hvd, model) -> {
            Variable<TFloat32> weight = model.variable("weight", 0);
            DistributedMinimizer minimizer = model.descend(hvd, model.linearLoss(weight));
            Map<String, Tensor> committed = Model.stateOf(minimizer);
            minimizer.accumulate(model.feed(100)).close();

            Model.load(minimizer, committed);
            minimizer.accumulate(model.feed(1)).close();
            Model.stateOf(minimizer);
            minimizer.step(model.feed(3)).close();

            assertThat(model.read(weight)).containsExactly(-2);
        });
    }

    @Test
    void ranksThatMakeDifferentNumbersOfPassesAreRefused() {
        Model.onRanks(2, (hvd, model) -> {
            DistributedMinimizer minimizer = model.descend(hvd, model.linearLoss(model.variable("weight", 0)));
            Function<Session.Runner, Result> pass = hvd.rank() == 0 ? minimizer::step : minimizer::accumulate;

            assertThatThrownBy(() -> pass.apply(model.feed(1)))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContainingAll("step on rank 0", "accumulate on rank 1");
        });
    }

    @Test
    void theBatchMayLieAlongAnotherAxisBesideAFeedOfFixedShape() {
        Model.onRanks(3, (hvd, model) -> {
            Ops tf = model.tf;
            Variable<TFloat32> weight = model.variable("weight", 0);
            Operand<TFloat32> timeMajor = tf.placeholder(TFloat32.class, Placeholder.shape(Shape.of(1, -1)));
            Operand<TFloat32> scale = tf.placeholder(TFloat32.class, Placeholder.shape(Shape.of(1)));
            Operand<TFloat32> loss = model.mean(tf.math.mul(tf.math.mul(timeMajor, scale), weight));
            float[] share = UNEVEN[hvd.rank()];

            model.descend(hvd, loss)
                    .step(model.session
                            .runner()
                            .feed(timeMajor, model.tensor(Shape.of(1, share.length), share))
                            .feed(scale, model.tensor(Shape.of(1), 2)))
                    .close();

            assertThat(model.read(weight)).containsExactly(new float[] {-8}, within(1e-6f));
        });
    }

    @Test
    void theBatchMayFollowAnotherOpenAxis() {
        Model.onRanks(3, (hvd, model) -> {
            Ops tf = model.tf;
            Variable<TFloat32> weight = model.variable("weight", 0);
            Variable<TFloat32> lastMean = model.variable("lastMean", 0);
            Operand<TFloat32> timeMajor = tf.placeholder(TFloat32.class, Placeholder.shape(Shape.of(-1, -1)));
            float[] share = UNEVEN[hvd.rank()];
            Session.Runner runner = model.session
                    .runner()
                    .feed(timeMajor, model.tensor(Shape.of(1, share.length), share))
                    .addTarget(tf.assign(lastMean, tf.reshape(model.mean(timeMajor), tf.array(1))));

            model.descend(hvd, model.mean(tf.math.mul(timeMajor, weight)))
                    .step(runner)
                    .close();

            assertThat(model.read(weight)).containsExactly(new float[] {-4}, within(1e-6f));
            assertThat(model.read(lastMean)).containsExactly(4);
        });
    }

    @Test
    void samplesThatTheMeanLeavesOutDoNotCount() {
        Model.onRanks(3, (hvd, model) -> {
            Ops tf = model.tf;
            Variable<TFloat32> weight = model.variable("weight", 0);
            Operand<TFloat32> labelled = tf.gatherNd(model.x, tf.where(tf.math.greater(model.x, tf.constant(0f))));
            Operand<TFloat32> loss = tf.math.mean(tf.math.mul(labelled, weight), tf.constant(0));
            float[][] shares = {{1, 2, 3}, {-1, 10, -1}, {-1, -1, -1}};

            model.descend(hvd, loss).step(model.feed(shares[hvd.rank()])).close();

            assertThat(model.read(weight)).containsExactly(new float[] {-4}, within(1e-6f));
        });
    }

    @Test
    void aMeanThatIsOnlyAPenaltyDoesNotTellTheBatch() {
        Model.onRanks(2, (hvd, model) -> {
            Ops tf = model.tf;
            Variable<TFloat32> weight = model.variable("weight", 0);
            Operand<TFloat32> sum = tf.reduceSum(tf.math.mul(model.x, weight), tf.array(0, 1));
            Operand<TFloat32> table = tf.placeholder(TFloat32.class, Placeholder.shape(Shape.of(-1, 1)));
            Operand<TFloat32> penalty = model.mean(tf.math.mul(table, weight));
            Operand<TFloat32> loss = tf.math.add(tf.math.div(sum, model.wide(tf.size(model.x))), penalty);
            Session.Runner runner =
                    model.feed(UNEVEN[hvd.rank()]).feed(table, model.tensor(Shape.of(5, 1), new float[5]));

            assertThatThrownBy(() -> model.descend(hvd, loss).step(runner))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContaining("step(runner, sampleCount)");
        });
    }

    @Test
    void ofFeedsThatDifferTheBatchIsWhatTheLossIsAMeanOver() {
        Model.onRanks(3, (hvd, model) -> {
            Ops tf = model.tf;
            Variable<TFloat32> weight = model.variable("weight", 0);
            Variable<TFloat32> movingMean = model.variable("movingMean", 0);
            Operand<TFloat32> table = tf.placeholder(TFloat32.class);
            Operand<TFloat32> loss = model.linearLoss(tf.math.mul(weight, tf.reduceSum(table, tf.constant(0))));
            Session.Runner runner = model.feed(UNEVEN[hvd.rank()])
                    .feed(table, model.tensor(Shape.of(5), 1, 0, 0, 0, 1))
                    .addTarget(model.track(movingMean));

            model.descend(hvd, loss).step(runner).close();

            assertThat(model.read(weight)).containsExactly(new float[] {-8}, within(1e-6f));
            assertThat(model.read(movingMean)).containsExactly(2);
        });
    }

    @Test
    void aBatchThatCannotBeToldIsRefusedOnlyIfSharesDiffer() {
        Model.onRanks(2, (hvd, model) -> {
            Ops tf = model.tf;
            Variable<TFloat32> weight = model.variable("weight", 0);
            Operand<TFloat32> table = tf.withName("table").placeholder(TFloat32.class);
            Operand<TFloat32> gradient =
                    tf.math.mul(tf.math.mean(model.x, tf.constant(0)), tf.reduceSum(table, tf.constant(0)));
            var minimizer = new DistributedMinimizer(
                    hvd,
                    model.session,
                    new GradientDescent(model.graph, 1),
                    List.of(Backward.pair(gradient.asOutput(), weight.asOutput())),
                    GradientOptions.defaults());
            TFloat32 three = model.tensor(Shape.of(3), 1, 0, 0);
            float[] share = UNEVEN[hvd.rank()];

            minimizer.step(model.feed(2 * hvd.rank()).feed(table, three)).close();
            assertThatThrownBy(() -> minimizer.step(model.feed(share).feed(table, three)))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContainingAll("rank 1 has {table:0=3, x:0=1}", "step(runner, sampleCount)");
            minimizer.step(model.feed(share).feed(table, three), share.length).close();

            assertThat(model.read(weight)).containsExactly(-5);
        });
    }

    @Test
    void samplesThatTheGraphHoldsCountToo() {
        Model.onRanks(3, (hvd, model) -> {
            Variable<TFloat32> weight = model.variable("weight", 0);
            Ops tf = model.tf;
            Operand<TFloat32> loss = tf.math.mean(tf.math.mul(tf.constant(UNEVEN[hvd.rank()]), weight), tf.constant(0));

            model.descend(hvd, loss).step(model.session.runner()).close();

            assertThat(model.read(weight)).containsExactly(new float[] {-4}, within(1e-6f));
        });
    }

    @Test
    void anIteratorsBatchesCountByTheirSamples() {
        Model.onRanks(2, (hvd, model) -> {
            Ops tf = model.tf;
            Variable<TFloat32> weight = model.variable("weight", 0);
            DatasetIterator iterator = Dataset.fromTensorSlices(
                            tf, List.of(tf.constant(UNEVEN[hvd.rank()])), List.of(TFloat32.class))
                    .batch(8)
                    .makeOneShotIterator();
            Operand<TFloat32> samples = iterator.getNext().get(0).asOutput().expect(TFloat32.class);
            Operand<TFloat32> loss = tf.math.mean(tf.math.mul(samples, weight), tf.constant(0));

            model.descend(hvd, loss).step(model.session.runner()).close();

            assertThat(model.read(weight)).containsExactly(-4);
        });
    }
}
