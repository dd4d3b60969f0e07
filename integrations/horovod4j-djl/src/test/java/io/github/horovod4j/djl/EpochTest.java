package io.github.horovod4j.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

import ai.djl.Model;
import ai.djl.metric.Metrics;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Blocks;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Sampler;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.Loss;
import io.github.horovod4j.InProcessJob;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** How an epoch's samples are dealt, and its metrics gathered. */
@ExtendWith(Offline.class)
class EpochTest {
    private static List<List<Integer>> epoch(int sampleCount, Sampler sampler) throws Exception {
        try (NDManager manager = NDManager.newBaseManager()) {
            ArrayDataset numbers = new ArrayDataset.Builder()
                    .setData(manager.arange(sampleCount))
                    .setSampling(sampler)
                    .build();
            List<List<Integer>> batches = new ArrayList<>();
            for (Batch batch : numbers.getData(manager)) {
                batches.add(Arrays.stream(batch.getData().head().toIntArray())
                        .boxed()
                        .toList());
            }
            return batches;
        }
    }

    @Test
    void aBatchThatCannotFeedEveryRankLeavesEmptyShares() {
        List<String> shares = InProcessJob.call(3, hvd -> {
            try (Model model = Rig.model(Rig.network(4));
                    Trainer trainer = new DistributedTrainer(hvd, model, Rig.config(Rig.sgd(0), 0))) {
                List<List<?>> batches = new ArrayList<>();
                for (Batch batch :
                        trainer.iterateDataset(Rig.dataset(model, 10, DistributedSampler.inOrder(hvd, 10, 4)))) {
                    batches.add(batch.getIndices());
                    assertThat(batch.getLabels().head().getShape()).isEqualTo(new Shape(batch.getSize(), 3));
                    assertThat(batch.getIndices()).hasSize(batch.getSize());
                }
                return batches.toString();
            }
        });

        assertThat(shares).containsExactly("[[0, 1], [4, 5], [8]]", "[[2], [6], [9]]", "[[3], [7], []]");
    }

    @Test
    void eachEpochHasEverySampleOnceInANewOrder() {
        List<List<Integer>> seen = InProcessJob.call(3, hvd -> {
            Sampler sampler = DistributedSampler.shuffled(hvd, 48, 9, hvd.rank());
            List<List<Integer>> first = epoch(48, sampler);
            assertThat(epoch(48, sampler)).hasSize(6).isNotEqualTo(first);
            return first.stream().flatMap(List::stream).toList();
        });

        assertThat(seen.stream().flatMap(List::stream).sorted())
                .isEqualTo(IntStream.range(0, 48).boxed().toList());
    }

    @Test
    void aRestoredPositionGoesOnMidEpoch() {
        InProcessJob.run(1, hvd -> {
            DistributedSampler sampler = DistributedSampler.inOrder(hvd, 5, 2);
            DistributedSampler restored = DistributedSampler.inOrder(hvd, 5, 2);
            try (NDManager manager = NDManager.newBaseManager()) {
                sampler.sample(new ArrayDataset.Builder()
                                .setData(manager.arange(5))
                                .setSampling(sampler)
                                .build())
                        .next();
            }
            restored.sharedState()
                    .forEach((name, tensor) ->
                            tensor.copyFrom(sampler.sharedState().get(name)));

            assertThat(epoch(5, restored)).containsExactly(List.of(2, 3), List.of(4));
        });
    }

    @Test
    void samplersThatCannotServeAreRefused() {
        InProcessJob.run(3, hvd -> {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> DistributedSampler.inOrder(hvd, 10, 0))
                    .withMessageContainingAll("batch size", "not 0");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> epoch(9, DistributedSampler.inOrder(hvd, 10, 4)))
                    .withMessageContainingAll("made for 10", "has 9");
        });
    }

    @Test
    void metricsAreThoseOfAllSamples() {
        InProcessJob.run(2, hvd -> {
            TrainingConfig config = new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
                    .addEvaluator(new Accuracy())
                    .addTrainingListeners(new EvaluatorTrainingListener());
            try (Model model = Rig.model(Blocks.identityBlock());
                    Trainer trainer = new DistributedTrainer(hvd, model, config)) {
                trainer.setMetrics(new Metrics());
                // Rank 0 gets three right of three, and rank 1 none of two.
                ArrayDataset data = new ArrayDataset.Builder()
                        .setData(trainer.getManager().eye(5))
                        .optLabels(trainer.getManager().create(new int[] {0, 1, 2, 0, 0}))
                        .setSampling(DistributedSampler.inOrder(hvd, 5, 5))
                        .build();

                EasyTrain.evaluateDataset(trainer, data);
                trainer.notifyListeners(listener -> listener.onEpoch(trainer));

                assertThat(trainer.getTrainingResult().getValidateEvaluation("Accuracy"))
                        .isEqualTo(0.6f);
                assertThat(trainer.getMetrics().mean("validate_epoch_Accuracy")).isCloseTo(0.6, within(1e-6));
                assertThat(trainer.getTrainingResult().getValidateLoss())
                        .isCloseTo((float) (Math.log(Math.E + 4) - 0.6), within(1e-6f));
                assertThat(trainer.getTrainingResult().getTrainLoss()).isNaN();
            }
        });
    }
}
