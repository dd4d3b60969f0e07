package io.github.horovod4j.djl;

import static io.github.horovod4j.djl.Rig.assertAlikeAndNear;
import static io.github.horovod4j.djl.Rig.sgd;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.nn.ParallelBlock;
import ai.djl.training.EasyTrain;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.BatchSampler;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.dataset.SequenceSampler;
import ai.djl.training.optimizer.Optimizer;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.OperationFailedException;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Shares of any size make up the batch of a plain trainer. */
@ExtendWith(Offline.class)
class SharesTest {
    /** Where the three ranks' shares of twelve samples begin and end, in each pass. */
    private static final int[][] BOUNDS = {{0, 7, 8, 12}, {0, 0, 5, 12}, {0, 4, 8, 12}, {0, 12, 12, 12}};

    /** Gets the rows of one pass. */
    private interface Pass {
        void run(Trainer trainer, NDArray rows);
    }

    private static double[] train(Trainer trainer, int passesPerStep, IntFunction<NDArray> rows, Pass pass) {
        trainer.initialize(Rig.INPUT);
        for (int index = 0; index < BOUNDS.length; index++) {
            pass.run(trainer, rows.apply(index));
            if ((index + 1) % passesPerStep == 0) {
                trainer.step();
            }
        }
        return Rig.weights(trainer.getModel());
    }

    private static void assertTrainsAsOneProcess(int passesPerStep, Pass pass) {
        List<double[]> ranks = InProcessJob.call(3, hvd -> {
            try (Model model = Rig.model(Rig.network(4));
                    Trainer trainer = new DistributedTrainer(hvd, model, Rig.config(sgd(0.5f), hvd.rank()))) {
                int rank = hvd.rank();
                return train(
                        trainer,
                        passesPerStep,
                        at -> Rig.rows(trainer, at, BOUNDS[at][rank], BOUNDS[at][rank + 1]),
                        pass);
            }
        });
        try (Model model = Rig.model(Rig.network(4));
                Trainer trainer = model.newTrainer(Rig.config(sgd(0.5f), 0))) {
            assertAlikeAndNear(ranks, train(trainer, passesPerStep, at -> Rig.rows(trainer, at, 0, 12), pass), 1e-5);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 4})
    void eachShareCountsByItsSamples(int passesPerStep) {
        assertTrainsAsOneProcess(passesPerStep, Rig::backward);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 4})
    void soItDoesUnderTheEnginesCollector(int passesPerStep) {
        // A JVM may have only one, so the ranks share it.
        try (GradientCollector collector = Engine.getInstance().newGradientCollector()) {
            assertTrainsAsOneProcess(passesPerStep, (trainer, rows) -> collector.backward(Rig.loss(trainer, rows)));
        }
    }

    @Test
    void aLossForEachSampleIsSummed() {
        assertTrainsAsOneProcess(1, (trainer, rows) -> {
            try (GradientCollector collector = trainer.newGradientCollector()) {
                collector.backward(trainer.forward(new NDList(rows))
                        .head()
                        .square()
                        .sum(new int[] {1})
                        .div(50));
            }
        });
    }

    @Test
    void aMeanOverTokensCountsByItsTokens() {
        assertTrainsAsOneProcess(2, (trainer, rows) -> {
            NDArray isToken = rows.gt(0.5).toType(DataType.FLOAT32, false);
            float tokenCount = isToken.sum().getFloat();
            if (trainer instanceof DistributedTrainer distributed) {
                distributed.beginPass(tokenCount);
            }
            try (GradientCollector collector = trainer.newGradientCollector()) {
                collector.backward(trainer.forward(new NDList(rows))
                        .head()
                        .square()
                        .mul(isToken)
                        .sum()
                        .div(tokenCount));
            }
        });
    }

    @Test
    void aPenaltyOnTheWeightsCountsOnce() {
        assertTrainsAsOneProcess(1, (trainer, rows) -> {
            NDArray weight =
                    trainer.getModel().getBlock().getParameters().valueAt(0).getArray();
            try (GradientCollector collector = trainer.newGradientCollector()) {
                collector.backward(Rig.loss(trainer, rows).add(weight.square().sum()));
            }
        });
    }

    @Test
    void aBatchMayBeSplitIntoAsManyPartsAsEachRankNeeds() {
        assertTrainsAsOneProcess(1, (trainer, rows) -> {
            long count = rows.size(0);
            if (trainer instanceof DistributedTrainer distributed) {
                distributed.beginPass(count);
            }
            for (long from = 0; from < count; from += 3) {
                NDArray part = rows.get("{}:{}", from, Math.min(count, from + 3));
                try (GradientCollector collector = trainer.newGradientCollector()) {
                    collector.backward(Rig.loss(trainer, part).mul((double) part.size(0) / count));
                }
            }
        });
    }

    @Test
    void zeroGradientsForgetsEarlierPasses() {
        assertTrainsAsOneProcess(2, (trainer, rows) -> {
            try (GradientCollector collector = trainer.newGradientCollector()) {
                NDArray loss = Rig.loss(trainer, rows);
                collector.zeroGradients();
                collector.backward(loss);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLastBatchWithFewerSamplesThanRanksIsAStepOfItsOwn(boolean throughTheTrainer) throws Exception {
        List<double[]> ranks = InProcessJob.call(4, hvd -> {
            try (Model model = Rig.model(Rig.network(4));
                    Trainer trainer = new DistributedTrainer(hvd, model, Rig.config(sgd(0.5f), hvd.rank()))) {
                trainer.initialize(Rig.INPUT);
                Dataset data = Rig.dataset(model, 17, DistributedSampler.inOrder(hvd, 17, 7));
                for (Batch batch :
                        throughTheTrainer ? trainer.iterateDataset(data) : data.getData(trainer.getManager())) {
                    EasyTrain.trainBatch(trainer, batch);
                    trainer.step();
                }
                return Rig.weights(model);
            }
        });

        try (Model model = Rig.model(Rig.network(4));
                Trainer trainer = model.newTrainer(Rig.config(sgd(0.5f), 0))) {
            trainer.initialize(Rig.INPUT);
            EasyTrain.fit(trainer, 1, Rig.dataset(model, 17, new BatchSampler(new SequenceSampler(), 7)), null);
            assertAlikeAndNear(ranks, Rig.weights(model), 1e-5);
        }
    }

    @Test
    void aParameterThatNoRankHasUsedInAStepIsNotDecayed() {
        InProcessJob.run(2, hvd -> {
            int[] branch = {1};
            Block branches =
                    new ParallelBlock(outputs -> outputs.get(branch[0]), List.<Block>of(Rig.linear(3), Rig.linear(3)));
            Optimizer decaying = Optimizer.adamW().optWeightDecays(0.5f).build();
            try (Model model = Rig.model(branches);
                    DistributedTrainer trainer = new DistributedTrainer(hvd, model, Rig.config(decaying, 0))) {
                trainer.initialize(Rig.INPUT);
                double[] first = Rig.weights(model);
                Rig.train(trainer, 0, 1, hvd.rank(), 2);
                double[] second = Rig.weights(model);
                branch[0] = 0;
                Rig.train(trainer, 1, 3, hvd.rank(), 2);

                assertThat(second).startsWith(Arrays.copyOf(first, 12)).isNotEqualTo(first);
                assertThat(Rig.weights(model))
                        .endsWith(Arrays.copyOfRange(second, 12, 24))
                        .isNotEqualTo(second);
                assertThat(Rig.stateOf(trainer).get("optimizer/updateCounts")).containsExactly(3);
            }
        });
    }

    @Test
    void ranksThatFreezeDifferentLayersAreRefused() {
        InProcessJob.run(2, hvd -> {
            try (Model model = Rig.model(Rig.network(4));
                    Trainer trainer = new DistributedTrainer(hvd, model, Rig.config(sgd(0), 0))) {
                trainer.initialize(Rig.INPUT);
                model.getBlock().getChildren().valueAt(0).freezeParameters(hvd.rank() == 1);

                assertThatThrownBy(() -> Rig.train(trainer, 0, 1, hvd.rank(), 2))
                        .isInstanceOf(OperationFailedException.class)
                        .hasMessageContaining("\"01Linear_weight\" is trained on rank 0, but frozen on rank 1");
            }
        });
    }
}
