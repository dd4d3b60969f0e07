package io.github.horovod4j.djl;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.listener.TrainingListenerAdapter;
import io.github.horovod4j.Communicator;

/** Turns the configuration of one process into that of a rank: one device, and metrics of the whole job. */
final class RankConfig {
    private RankConfig() {}

    static TrainingConfig of(Communicator communicator, Model model, TrainingConfig given) {
        DefaultTrainingConfig config = new DefaultTrainingConfig(new JobWideEvaluator(given.getLossFunction()))
                .optDevices(new Device[] {model.getNDManager().getDevice()})
                .optOptimizer(given.getOptimizer())
                .optExecutorService(given.getExecutorService());
        config.getInitializers().addAll(given.getInitializers());
        // Only in making a trainer does a model take its initializers, and thaw the parameters that it loaded.
        model.newTrainer(config).close();

        given.getEvaluators().forEach(evaluator -> config.addEvaluator(new JobWideEvaluator(evaluator)));
        // First, so that every other listener sees the same figures on all ranks, and all stop early together.
        config.addTrainingListeners(new Averaging(communicator));
        return config.addTrainingListeners(given.getTrainingListeners().toArray(TrainingListener[]::new));
    }

    private static final class Averaging extends TrainingListenerAdapter {
        private final Communicator communicator;

        Averaging(Communicator communicator) {
            this.communicator = communicator;
        }

        @Override
        public void onEpoch(Trainer trainer) {
            trainer.getEvaluators().stream()
                    .filter(JobWideEvaluator.class::isInstance)
                    .forEach(evaluator -> ((JobWideEvaluator) evaluator).average(communicator));
        }
    }
}
