package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.training.evaluator.Evaluator;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.Loss;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.training.Metrics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Stands for an evaluator, and at the end of an epoch reports the whole job's value in place of this rank's. It is a
 * {@link Loss} so that it can stand for that too.
 */
final class JobWideEvaluator extends Loss {
    private static final List<String> EPOCH_KEYS =
            List.of(EvaluatorTrainingListener.TRAIN_EPOCH, EvaluatorTrainingListener.VALIDATE_EPOCH);

    private final Evaluator local;
    private final Map<String, Long> sampleCounts = new HashMap<>();
    private final Map<String, Double> averages = new HashMap<>();

    JobWideEvaluator(Evaluator local) {
        super(local.getName());
        this.local = local;
    }

    /** Averages the epoch's accumulators, each rank counting by its samples. That holds until they next change. */
    void average(Communicator communicator) {
        for (String key : EPOCH_KEYS) {
            long samples = sampleCounts.getOrDefault(key, 0L);
            float value = samples == 0 ? 0 : local.getAccumulator(key);
            Metrics.average(communicator, Map.of(getName(), value), (double) samples)
                    .forEach((name, average) -> averages.put(key, average));
        }
    }

    @Override
    public NDArray evaluate(NDList labels, NDList predictions) {
        return local.evaluate(labels, predictions);
    }

    @Override
    public void addAccumulator(String key) {
        local.addAccumulator(key);
        forget(key);
    }

    @Override
    public void updateAccumulator(String key, NDList labels, NDList predictions) {
        updateAccumulators(new String[] {key}, labels, predictions);
    }

    @Override
    public void updateAccumulators(String[] keys, NDList labels, NDList predictions) {
        local.updateAccumulators(keys, labels, predictions);
        long samples =
                labels.isEmpty() || labels.head().isScalar() ? 1 : labels.head().size(0);
        for (String key : keys) {
            sampleCounts.merge(key, samples, Long::sum);
            averages.remove(key);
        }
    }

    @Override
    public void resetAccumulator(String key) {
        local.resetAccumulator(key);
        forget(key);
    }

    private void forget(String key) {
        sampleCounts.remove(key);
        averages.remove(key);
    }

    @Override
    public float getAccumulator(String key) {
        Double average = averages.get(key);
        return average == null ? local.getAccumulator(key) : average.floatValue();
    }
}
