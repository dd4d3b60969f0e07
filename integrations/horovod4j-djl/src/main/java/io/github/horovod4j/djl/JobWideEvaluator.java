package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.training.evaluator.Evaluator;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.Loss;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Stands for an evaluator, and gives it each batch of all ranks, as one process would. It is a {@link Loss} so that it
 * can stand for that too.
 *
 * <p>An evaluator that only adds up gets the sum of the ranks' terms. Any other gets all their labels and predictions.
 * A batch that this rank evaluates alone counts on this rank, until {@link #combineOwnBatches}.
 */
final class JobWideEvaluator extends Loss {
    static final List<String> EPOCH_KEYS =
            List.of(EvaluatorTrainingListener.TRAIN_EPOCH, EvaluatorTrainingListener.VALIDATE_EPOCH);

    private static final String SCRATCH_KEY = "horovod4j/share";

    private final Communicator communicator;
    private final Evaluator evaluator;
    private final Accumulators accumulators;
    private final LossShape lossShape = new LossShape();
    private final Set<String> keys = new HashSet<>();
    private final Map<String, Long> ownSampleCounts = new HashMap<>();
    private final Map<String, Float> combined = new HashMap<>();

    /** Keys whose sums could not be restored, and that have no value until they are reset. */
    private final Set<String> lost = new HashSet<>();

    private @Nullable NDList shareLabels;
    private double shareSampleCount;

    JobWideEvaluator(Communicator communicator, Evaluator evaluator, boolean isTheLoss) {
        super(evaluator.getName());
        this.communicator = communicator;
        this.evaluator = evaluator;
        accumulators = new Accumulators(evaluator, isTheLoss);
    }

    /** Says that all ranks are about to update with their shares of a batch, and that these labels are this one's. */
    void expectShare(NDList labels, double sampleCount) {
        shareLabels = labels;
        shareSampleCount = sampleCount;
    }

    /** Few losses take an empty batch, and none gives a number for it. */
    @Override
    public NDArray evaluate(NDList labels, NDList predictions) {
        return Rows.count(labels) == 0 || Rows.count(predictions) == 0
                ? predictions.head().sum().mul(0)
                : evaluator.evaluate(labels, predictions);
    }

    @Override
    public void updateAccumulator(String key, NDList labels, NDList predictions) {
        updateAccumulators(new String[] {key}, labels, predictions);
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Lists of arrays compare by their values.
    public void updateAccumulators(String[] updated, NDList labels, NDList predictions) {
        combined.keySet().removeAll(Set.copyOf(List.of(updated)));
        if (labels == shareLabels && communicator.size() > 1) {
            if (accumulators.addsUp()) {
                addTerms(updated, labels, predictions);
            } else {
                updateWithWholeBatch(updated, labels, predictions);
            }
        } else if (Rows.count(labels) > 0) {
            evaluator.updateAccumulators(updated, labels, predictions);
            if (labels != shareLabels) {
                Stream.of(updated).forEach(key -> ownSampleCounts.merge(key, Rows.count(labels), Long::sum));
            }
        }
    }

    private void addTerms(String[] updated, NDList labels, NDList predictions) {
        int size = accumulators.size();
        // Terms that are summed, terms that are averaged, and the samples to divide those by.
        double[] sums = new double[2 * size + 1];
        if (shareSampleCount > 0) {
            evaluator.addAccumulator(SCRATCH_KEY);
            evaluator.updateAccumulator(SCRATCH_KEY, labels, predictions);
            double[] terms = accumulators.read(SCRATCH_KEY);
            for (int index = 0; index < size; index++) {
                if (isSummed(accumulators.termOf(index), labels, predictions)) {
                    sums[index] = terms[index];
                } else {
                    sums[size + index] = shareSampleCount * terms[index];
                }
            }
            sums[2 * size] = shareSampleCount;
        }
        communicator.allreduce("metric " + getName(), Tensor.wrap(sums), ReduceOp.SUM);
        for (String key : sums[2 * size] > 0 ? updated : new String[0]) {
            double[] before = accumulators.read(key);
            accumulators.write(key, index -> before[index] + sums[index] + sums[size + index] / sums[2 * size]);
        }
    }

    private boolean isSummed(Accumulators.Term term, NDList labels, NDList predictions) {
        return switch (term) {
            case SUM -> true;
            case LOSS -> lossShape.isPerSample(() -> evaluator.evaluate(labels, predictions), Rows.count(labels));
            case BATCH -> false;
        };
    }

    /** Shares that cannot be joined count as a batch each. */
    private void updateWithWholeBatch(String[] updated, NDList labels, NDList predictions) {
        NDList own = new NDList(labels).addAll(predictions);
        NDList sent = shareSampleCount > 0 ? own : Rows.slice(own, 0, 0, 1);
        Collection<NDList> shares = Rows.allgather(
                        communicator, "metric " + getName(), sent, own.head().getManager())
                .values();
        for (NDList batch :
                Rows.concat(shares).<Collection<NDList>>map(List::of).orElse(shares)) {
            evaluator.updateAccumulators(updated, batch.subNDList(0, labels.size()), batch.subNDList(labels.size()));
        }
    }

    /**
     * Takes in the batches of this epoch that ranks have evaluated alone, each rank counting by its samples. Every rank
     * makes this call, and its values hold until the next update.
     */
    void combineOwnBatches() {
        for (String key : EPOCH_KEYS) {
            long sampleCount = ownSampleCounts.getOrDefault(key, 0L);
            double[] own = sampleCount == 0 ? new double[0] : new double[] {sampleCount, getAccumulator(key)};
            double[] all = communicator
                    .allgather("epoch's " + getName(), Tensor.wrap(own))
                    .toDoubleArray();
            Set<Double> values = new HashSet<>();
            double samples = 0;
            double sum = 0;
            for (int index = 0; index < all.length; index += 2) {
                values.add(all[index + 1]);
                samples += all[index];
                sum += all[index] * all[index + 1];
            }
            if (values.size() > 1 && !accumulators.addsUp()) {
                throw new IllegalStateException("Ranks have evaluated \"" + getName()
                        + "\" on data of their own, and it "
                        + "may not be a mean, so their values " + values + " cannot be combined. Give the data set a "
                        + "DistributedSampler.");
            }
            if (samples > 0) {
                combined.put(key, (float) (sum / samples));
            }
        }
    }

    @Override
    public void addAccumulator(String key) {
        evaluator.addAccumulator(key);
        keys.add(key);
        forget(key);
    }

    @Override
    public void resetAccumulator(String key) {
        evaluator.resetAccumulator(key);
        forget(key);
    }

    private void forget(String key) {
        ownSampleCounts.remove(key);
        combined.remove(key);
        lost.remove(key);
    }

    @Override
    public float getAccumulator(String key) {
        Float value = combined.get(key);
        return lost.contains(key) ? Float.NaN : value == null ? evaluator.getAccumulator(key) : value;
    }

    int stateLength() {
        return accumulators.size() + 2;
    }

    /**
     * Returns a key's sums, its value, and how many samples this rank has evaluated alone.
     *
     * @param withOwnBatches if false, a key that has any is given as new, so that the state is the same on all ranks
     */
    double[] state(String key, boolean withOwnBatches) {
        double[] state = new double[stateLength()];
        long ownSampleCount = ownSampleCounts.getOrDefault(key, 0L);
        if (keys.contains(key) && (ownSampleCount == 0 || withOwnBatches)) {
            double[] sums = accumulators.read(key);
            System.arraycopy(sums, 0, state, 0, sums.length);
            float value = lost.contains(key) ? Float.NaN : evaluator.getAccumulator(key);
            state[sums.length] = Float.isNaN(value) ? 0 : value;
            state[sums.length + 1] = ownSampleCount;
        }
        return state;
    }

    /** An evaluator may keep more than its sums, and its value tells whether they were enough. */
    void restore(String key, double[] state) {
        if (keys.contains(key)) {
            resetAccumulator(key);
            accumulators.write(key, index -> state[index]);
            ownSampleCounts.put(key, (long) state[accumulators.size() + 1]);
            if (!Arrays.equals(state, state(key, true))) {
                lost.add(key);
            }
        }
    }
}
