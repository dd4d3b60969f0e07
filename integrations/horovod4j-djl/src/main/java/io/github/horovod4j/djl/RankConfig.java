package io.github.horovod4j.djl;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.listener.EarlyStoppingListener;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.listener.TrainingListenerAdapter;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;

/** Turns the configuration of one process into that of a rank: one device, and metrics of the whole job. */
final class RankConfig {
    private RankConfig() {}

    static TrainingConfig of(Communicator communicator, Model model, TrainingConfig given, JobMetrics metrics) {
        String engine = model.getNDManager().getEngine().getEngineName();
        if (!engine.equals("PyTorch")) {
            throw new IllegalArgumentException(
                    "The model is on the engine " + engine + ", and DistributedTrainer needs "
                            + "PyTorch. Make it with Model.newInstance(name, device, \"PyTorch\").");
        }
        DefaultTrainingConfig config = new DefaultTrainingConfig(metrics.standInFor(given.getLossFunction(), true))
                .optDevices(new Device[] {model.getNDManager().getDevice()})
                .optOptimizer(given.getOptimizer())
                .optExecutorService(given.getExecutorService());
        config.getInitializers().addAll(given.getInitializers());
        // Only in making a trainer does a model take its initializers, and thaw the parameters that it loaded.
        model.newTrainer(config).close();

        given.getEvaluators().forEach(evaluator -> config.addEvaluator(metrics.standInFor(evaluator, false)));
        config.addTrainingListeners(metrics);
        for (TrainingListener listener : given.getTrainingListeners()) {
            config.addTrainingListeners(
                    listener instanceof EarlyStoppingListener own ? new StoppingTogether(communicator, own) : listener);
        }
        return config;
    }

    /** Stops all ranks when one stops, since early stopping may go by the clock. */
    private static final class StoppingTogether extends TrainingListenerAdapter {
        private final Communicator communicator;
        private final EarlyStoppingListener own;

        StoppingTogether(Communicator communicator, EarlyStoppingListener own) {
            this.communicator = communicator;
            this.own = own;
        }

        @Override
        public void onTrainingBegin(Trainer trainer) {
            own.onTrainingBegin(trainer);
        }

        @Override
        public void onEpoch(Trainer trainer) {
            try {
                own.onEpoch(trainer);
            } catch (EarlyStoppingListener.EarlyStoppedException stop) {
                countStopping(1);
                throw stop;
            }
            if (countStopping(0) > 0) {
                throw new EarlyStoppingListener.EarlyStoppedException(
                        trainer.getTrainingResult().getEpoch(), "another rank has stopped early");
            }
        }

        private long countStopping(int stops) {
            return communicator
                    .allreduce("early stopping", Tensor.wrap(new int[] {stops}), ReduceOp.SUM)
                    .getLong(0);
        }
    }
}
