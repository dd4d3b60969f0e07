package io.github.horovod4j.djl;

import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Batch;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.github.horovod4j.elastic.ElasticState;
import io.github.horovod4j.integrations.Handover;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Offline.class)
class ElasticTest {
    @Test
    void aNewWorkerTakesOverTheModelTheOptimizerAndThePlaceInTheData() throws Exception {
        AtomicInteger seeds = new AtomicInteger();
        Handover.assertEndsAsIfUndisturbed((hvd, inStep) -> {
            // The undisturbed job and the first worker start alike, and the new worker does not.
            DefaultTrainingConfig config = Rig.config(
                    Optimizer.adam()
                            .optLearningRateTracker(Tracker.fixed(0.05f))
                            .build(),
                    seeds.getAndIncrement() / 2);
            try (Model model = Rig.model(Rig.network(4));
                    DistributedTrainer trainer = new DistributedTrainer(hvd, model, config)) {
                trainer.initialize(Rig.INPUT);
                DistributedSampler sampler = DistributedSampler.shuffled(hvd, 16, 4, 1);
                NDArray samples =
                        model.getNDManager().arange(48f).reshape(16, 3).sin();
                ArrayDataset data = new ArrayDataset.Builder()
                        .setData(samples)
                        .optLabels(samples.square())
                        .setSampling(sampler)
                        .build();
                ElasticState state = ElasticState.builder(hvd)
                        .addLent("trainer", trainer::withState)
                        .add("sampler", sampler)
                        .build();
                return state.run(() -> {
                    while (sampler.epoch() < 2) {
                        for (Batch batch : trainer.iterateDataset(data)) {
                            try (batch) {
                                Rig.backward(trainer, batch);
                                inStep.accept(state);
                                trainer.step();
                            }
                            state.commit();
                        }
                    }
                    assertThat(state.commitNumber()).isEqualTo(8);
                    return Rig.weights(model);
                });
            }
        });
    }
}
