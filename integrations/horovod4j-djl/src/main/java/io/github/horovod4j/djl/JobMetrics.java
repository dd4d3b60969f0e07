package io.github.horovod4j.djl;

import ai.djl.ndarray.NDList;
import ai.djl.training.Trainer;
import ai.djl.training.evaluator.Evaluator;
import ai.djl.training.listener.TrainingListenerAdapter;
import ai.djl.training.loss.Loss;
import io.github.horovod4j.Communicator;
import java.nio.DoubleBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.function.BiConsumer;

/** Makes a trainer's evaluators those of the whole job. It listens first, so that all others see the job's figures. */
final class JobMetrics extends TrainingListenerAdapter {
    /** The state has one size whatever the evaluators are, so that a job can resume with others. */
    private static final int STATE_LENGTH = 512;

    private final Communicator communicator;
    private final PassWeights passWeights;
    private final List<JobWideEvaluator> evaluators = new ArrayList<>();

    JobMetrics(Communicator communicator, PassWeights passWeights) {
        this.communicator = communicator;
        this.passWeights = passWeights;
    }

    PassWeights passWeights() {
        return passWeights;
    }

    /** Returns what to give the trainer in an evaluator's place. */
    Loss standInFor(Evaluator evaluator, boolean isTheLoss) {
        JobWideEvaluator standIn = new JobWideEvaluator(communicator, evaluator, isTheLoss);
        evaluators.add(standIn);
        return standIn;
    }

    @Override
    public void onTrainingBatch(Trainer trainer, BatchData batchData) {
        passWeights
                .latest()
                .filter(PassWeights.Pass::isOnAllRanks)
                .ifPresent(pass -> expectShare(batchData, pass.sampleCount()));
    }

    /** Only our sampler makes sure that the other ranks evaluate too. */
    @Override
    public void onValidationBatch(Trainer trainer, BatchData batchData) {
        if (batchData.getBatch().getIndices() instanceof DistributedSampler.Share share) {
            expectShare(batchData, share.size());
        }
    }

    private void expectShare(BatchData batchData, double sampleCount) {
        boolean isEmpty =
                batchData.getBatch().getIndices() instanceof DistributedSampler.Share share && share.standsForEmpty();
        for (NDList labels : batchData.getLabels().values()) {
            evaluators.forEach(evaluator -> evaluator.expectShare(labels, isEmpty ? 0 : sampleCount));
        }
    }

    @Override
    public void onEpoch(Trainer trainer) {
        evaluators.forEach(JobWideEvaluator::combineOwnBatches);
    }

    /** Returns the epoch's sums so far. For each evaluator and key there is a hash of both, a length, and its state. */
    double[] state(boolean withOwnBatches) {
        DoubleBuffer state = DoubleBuffer.allocate(STATE_LENGTH);
        forEachKey((evaluator, key) -> {
            if (state.remaining() >= 2 + evaluator.stateLength()) {
                state.put(hashOf(evaluator, key))
                        .put(evaluator.stateLength())
                        .put(evaluator.state(key, withOwnBatches));
            }
        });
        return state.array();
    }

    /** Restores what differs from {@link #state}. An evaluator that is not there starts anew. */
    void restore(double[] saved, boolean withOwnBatches) {
        Map<Integer, Queue<double[]>> byHash = new HashMap<>();
        DoubleBuffer state = DoubleBuffer.wrap(saved);
        while (state.remaining() >= 2) {
            int hash = (int) state.get();
            double[] sums = new double[(int) state.get()];
            state.get(sums);
            byHash.computeIfAbsent(hash, first -> new ArrayDeque<>()).add(sums);
        }
        forEachKey((evaluator, key) -> {
            double[] sums = Optional.ofNullable(byHash.get(hashOf(evaluator, key)))
                    .map(Queue::poll)
                    .orElseGet(() -> new double[evaluator.stateLength()]);
            if (!Arrays.equals(sums, evaluator.state(key, withOwnBatches))) {
                evaluator.restore(key, sums);
            }
        });
    }

    private void forEachKey(BiConsumer<JobWideEvaluator, String> action) {
        evaluators.forEach(evaluator -> JobWideEvaluator.EPOCH_KEYS.forEach(key -> action.accept(evaluator, key)));
    }

    private static int hashOf(JobWideEvaluator evaluator, String key) {
        return Objects.hash(evaluator.getName(), key, evaluator.stateLength());
    }
}
