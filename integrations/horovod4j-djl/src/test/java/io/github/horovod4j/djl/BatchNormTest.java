package io.github.horovod4j.djl;

import static io.github.horovod4j.djl.Rig.assertAlikeAndNear;
import static io.github.horovod4j.djl.Rig.sgd;
import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.ParallelBlock;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.util.PairList;
import io.github.horovod4j.InProcessJob;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Batch normalisation over all ranks' shares, against a plain trainer on whole batches. */
@ExtendWith(Offline.class)
class BatchNormTest {
    /** Where the three ranks' shares of twelve samples begin and end, in each step. */
    private static final int[][] BOUNDS = {{0, 4, 8, 12}, {0, 7, 8, 12}, {0, 0, 5, 12}, {0, 1, 2, 2}};

    /** A block as users write them: its layer is in a field, and its input goes round the layer. */
    private static final class Residual extends AbstractBlock {
        private final Linear linear = addChildBlock("linear", Rig.linear(3));
        private final BatchNorm norm = addChildBlock("norm", norm());

        @Override
        protected NDList forwardInternal(
                ParameterStore store, NDList inputs, boolean training, PairList<String, Object> params) {
            NDArray normalised = norm.forward(store, linear.forward(store, inputs, training), training)
                    .head();
            return new NDList(normalised.addi(inputs.head()).tanh());
        }

        @Override
        protected void initializeChildBlocks(NDManager manager, DataType type, Shape... shapes) {
            children.values().forEach(child -> child.initialize(manager, type, shapes));
        }

        @Override
        public Shape[] getOutputShapes(Shape[] shapes) {
            return shapes;
        }
    }

    private static BatchNorm norm() {
        return BatchNorm.builder().optMomentum(0.7f).build();
    }

    private static Block dense() {
        return new SequentialBlock()
                .add(Rig.linear(5))
                .add(norm())
                .add(Activation::tanh)
                .add(Rig.linear(3));
    }

    private static Block preActivated() {
        Block branch = new SequentialBlock().add(norm()).add(Activation::tanh).add(Rig.linear(3));
        return new ParallelBlock(
                both -> new NDList(both.get(0).head().add(both.get(1).head())),
                List.of(branch, Blocks.identityBlock()));
    }

    private static Block convolutional(int axis) {
        return new SequentialBlock()
                .add(Rig.linear(16))
                .addSingleton(x -> x.reshape(-1, 1, 4, 4))
                .add(Conv2d.builder()
                        .setKernelShape(new Shape(2, 2))
                        .setFilters(2)
                        .build())
                .add(BatchNorm.builder().optAxis(axis).optCenter(false).build())
                .add(Blocks.batchFlattenBlock())
                .add(Rig.linear(3));
    }

    static Stream<Named<Supplier<Block>>> networks() {
        return Stream.of(
                Named.of("alone", BatchNormTest::norm),
                Named.of("dense", BatchNormTest::dense),
                Named.of("twice the same layer", () -> {
                    Block shared = norm();
                    return new SequentialBlock().addAll(Rig.linear(3), shared, Rig.linear(3), shared);
                }),
                Named.of("convolutional", () -> convolutional(1)),
                Named.of("by another axis", () -> convolutional(2)),
                Named.of("residual", () -> new SequentialBlock().addAll(Rig.linear(3), preActivated(), preActivated())),
                Named.of(
                        "in fields",
                        () -> new SequentialBlock().addAll(Rig.linear(3), new Residual(), new Residual())));
    }

    private static Model model(Block block) {
        Model model = Rig.model(block);
        model.setDataType(DataType.FLOAT64);
        return model;
    }

    /** Its check that there are gradients reads them only as 32 bits. */
    private static Trainer plainTrainer(Model model, Optimizer optimizer) {
        Trainer trainer = model.newTrainer(Rig.config(optimizer, 0));
        Fields.write(Fields.named(Trainer.class, "gradientsChecked"), trainer, true);
        return trainer;
    }

    private static double[] alone(Block block) {
        try (Model model = model(block);
                Trainer trainer = plainTrainer(model, sgd(0.5f))) {
            trainer.initialize(Rig.INPUT);
            for (int step = 0; step < BOUNDS.length; step++) {
                Rig.backward(trainer, Rig.rows(trainer, step, 0, BOUNDS[step][3]));
                trainer.step();
            }
            return Rig.weights(model);
        }
    }

    private static List<double[]> onThree(Supplier<Block> block, BiConsumer<DistributedTrainer, NDArray> backward) {
        return InProcessJob.call(3, hvd -> {
            try (Model model = model(block.get());
                    DistributedTrainer trainer =
                            new DistributedTrainer(hvd, model, Rig.config(sgd(0.5f), hvd.rank()))) {
                trainer.initialize(Rig.INPUT);
                List<Block> children = model.getBlock().getChildren().values();
                for (int step = 0; step < BOUNDS.length; step++) {
                    backward.accept(
                            trainer, Rig.rows(trainer, step, BOUNDS[step][hvd.rank()], BOUNDS[step][hvd.rank() + 1]));
                    trainer.step();
                }
                assertThat(model.getBlock().getChildren().values()).isEqualTo(children);
                return Rig.weights(model);
            }
        });
    }

    @ParameterizedTest
    @MethodSource("networks")
    void weightsAndRunningStatisticsAreThoseOfOneProcess(Supplier<Block> network) {
        assertAlikeAndNear(onThree(network, Rig::backward), alone(network.get()), 1e-9);
    }

    @Test
    void soTheyAreUnderTheEnginesCollector() {
        double[] expected = alone(dense());
        // A JVM may have only one, so the ranks share it.
        try (GradientCollector collector = Engine.getInstance().newGradientCollector()) {
            assertAlikeAndNear(
                    onThree(BatchNormTest::dense, (trainer, rows) -> collector.backward(Rig.loss(trainer, rows))),
                    expected,
                    1e-9);
        }
    }

    @Test
    void soTheyAreInFloat16ToItsRounding() {
        List<double[]> ranks = InProcessJob.call(2, hvd -> {
            try (Model model = Rig.model(dense())) {
                model.setDataType(DataType.FLOAT16);
                try (Trainer trainer = new DistributedTrainer(hvd, model, Rig.config(sgd(0), 0))) {
                    trainer.initialize(Rig.INPUT);
                    Rig.train(trainer, 0, 3, hvd.rank(), 2);
                    return Rig.weights(model);
                }
            }
        });

        try (Model model = model(dense());
                Trainer trainer = plainTrainer(model, sgd(0))) {
            trainer.initialize(Rig.INPUT);
            Rig.train(trainer, 0, 3, 0, 1);
            assertAlikeAndNear(ranks, Rig.weights(model), 5e-3);
        }
    }

    @Test
    void withoutSyncEachRankNormalisesItsShareAndAllKeepOneModel() {
        List<double[]> ranks = onThree(BatchNormTest::dense, (trainer, rows) -> {
            trainer.setSyncBatchNorm(false);
            Rig.backward(trainer, rows);
        });

        assertThat(ranks).allSatisfy(weights -> assertThat(weights).containsExactly(ranks.get(0)));
        double[] alone = alone(dense());
        assertThat(IntStream.range(0, alone.length)).anyMatch(at -> Math.abs(ranks.get(0)[at] - alone[at]) > 1e-3);
    }

    @Test
    void oneCollectorServesAModelThatFeedsAnother() {
        BiFunction<Function<Model, Trainer>, int[], double[]> train = (newTrainer, share) -> {
            try (Model first = model(dense());
                    Model second = model(dense());
                    Trainer feeding = newTrainer.apply(first);
                    Trainer fed = newTrainer.apply(second)) {
                feeding.initialize(Rig.INPUT);
                fed.initialize(Rig.INPUT);
                try (GradientCollector collector = feeding.newGradientCollector()) {
                    NDList between = feeding.forward(new NDList(Rig.rows(feeding, 0, share[0], share[1])));
                    collector.backward(fed.forward(between).head().square().mean());
                }
                feeding.step();
                fed.step();
                return Stream.of(first, second)
                        .map(Rig::weights)
                        .flatMapToDouble(DoubleStream::of)
                        .toArray();
            }
        };

        assertAlikeAndNear(
                InProcessJob.call(
                        2,
                        hvd -> train.apply(
                                model -> new DistributedTrainer(hvd, model, Rig.config(sgd(0), 0)),
                                hvd.rank() == 0 ? new int[] {0, 9} : new int[] {9, 12})),
                train.apply(model -> plainTrainer(model, sgd(0)), new int[] {0, 12}),
                1e-9);
    }

    @Test
    void ranksThatJoinEarlyCatchUpWithAModelThatTheyHaveNotSpoilt() {
        List<double[]> ranks = InProcessJob.call(3, hvd -> {
            try (Model model = model(dense());
                    Trainer trainer = new DistributedTrainer(hvd, model, Rig.config(sgd(0.5f), hvd.rank()))) {
                trainer.initialize(Rig.INPUT);
                // Rank 0 has the first step's first rows and no more.
                int[][] bounds = {BOUNDS[0], {0, 0, 8, 12}, BOUNDS[2], {0, 0, 2, 2}};
                for (int step = 0; step < new int[] {1, 4, 3}[hvd.rank()]; step++) {
                    Rig.backward(
                            trainer, Rig.rows(trainer, step, bounds[step][hvd.rank()], bounds[step][hvd.rank() + 1]));
                    trainer.step();
                }
                hvd.join();
                return Rig.weights(model);
            }
        });

        assertAlikeAndNear(ranks, alone(dense()), 1e-9);
    }

    @Test
    void aGarbageCollectionBeforeTheBackwardPassChangesNothing() {
        Function<Runnable, List<double[]>> trainWith = interruption -> InProcessJob.call(2, hvd -> {
            try (Model model = model(new SequentialBlock().addAll(Rig.linear(3), preActivated(), preActivated()));
                    Trainer trainer = new DistributedTrainer(hvd, model, Rig.config(sgd(0), 0))) {
                trainer.initialize(Rig.INPUT);
                try (GradientCollector collector = trainer.newGradientCollector()) {
                    NDList outputs = trainer.forward(new NDList(Rig.rows(trainer, hvd.rank(), 0, 6)));
                    interruption.run();
                    collector.backward(outputs.head().tanh().mean());
                }
                trainer.step();
                return Rig.weights(model);
            }
        });

        assertAlikeAndNear(
                trainWith.apply(BatchNormTest::reuseFreedBuffers),
                trainWith.apply(() -> {}).get(0),
                0);
    }

    private static void reuseFreedBuffers() {
        for (int round = 0; round < 3; round++) {
            System.gc();
            IntStream.range(0, 10_000).forEach(each -> ByteBuffer.allocateDirect(Integer.BYTES));
        }
    }
}
