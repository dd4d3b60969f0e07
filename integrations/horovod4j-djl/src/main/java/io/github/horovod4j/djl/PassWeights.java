package io.github.horovod4j.djl;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.internal.training.SharedFacts;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;

/**
 * Finds how much this rank counts in each backward pass. The ranks' passes pair up by their order in the step, and
 * together are one process's pass over the whole batch. That costs one small allreduce a pass, and one a step.
 */
final class PassWeights {
    private static final String NAME = "pass";

    // The elements of the sum.
    private static final int RANKS = 0;
    private static final int RANKS_IN_PASS = 1;
    private static final int SAMPLES = 2;
    private static final int TINY_SHARES = 3;

    /**
     * @param sampleCount this rank's
     * @param meanFactor multiplies a loss that is a mean over this rank's samples
     * @param sumFactor multiplies one that is their sum
     * @param isOnAllRanks false if some rank has had its step's last pass already
     * @param hasTinyShare some rank has too few samples to normalise
     */
    record Pass(double sampleCount, double meanFactor, double sumFactor, boolean isOnAllRanks, boolean hasTinyShare) {}

    private final Communicator communicator;
    private final boolean averages;

    /** Ranks that froze different layers would cut their graphs in different places, and update different weights. */
    private @Nullable SharedFacts frozenFacts;

    private boolean[] frozen = {};
    private OptionalDouble announced = OptionalDouble.empty();
    private int unusedBatches;
    private @Nullable Pass pass;
    private boolean passGoesOn;
    private double stepSamples;

    PassWeights(Communicator communicator, ReduceOp op) {
        this.communicator = communicator;
        averages = op == ReduceOp.AVERAGE;
    }

    /** Says that the forward passes to come are parts of one batch, of which this rank has so many samples. */
    void announce(double sampleCount) {
        announced = OptionalDouble.of(sampleCount);
        passGoesOn = false;
    }

    /** Announces a batch. But if the program takes several before it uses one, only their rows tell which is which. */
    void delivered(int sampleCount) {
        announce(sampleCount);
        if (++unusedBatches > 1) {
            announced = OptionalDouble.empty();
        }
    }

    /** Says that the batch last delivered was not for training. */
    void evaluated() {
        if (unusedBatches > 0) {
            announced = OptionalDouble.empty();
        }
        unusedBatches = 0;
    }

    /** Returns the pass that a forward pass over so many rows belongs to. */
    Pass passOf(Replica replica, long rowCount) {
        unusedBatches = 0;
        if (pass == null || !passGoesOn) {
            double samples = announced.orElse((double) rowCount);
            double[] sums = exchange(
                    replica, 1, samples, Math.min(samples, (double) rowCount) < Rows.LEAST_TO_NORMALISE ? 1 : 0);
            // The gradients are then averaged over the ranks, which the factors undo.
            double sumFactor = samples == 0 ? 0 : averages ? sums[RANKS] : 1;
            double meanFactor = samples > 0 && averages ? sumFactor * samples / sums[SAMPLES] : sumFactor;
            pass = new Pass(samples, meanFactor, sumFactor, sums[RANKS_IN_PASS] == sums[RANKS], sums[TINY_SHARES] > 0);
            passGoesOn = announced.isPresent();
            announced = OptionalDouble.empty();
            stepSamples += samples;
        }
        return pass;
    }

    /** Returns this step's latest pass. */
    Optional<Pass> latest() {
        return Optional.ofNullable(pass);
    }

    /** Has no samples in the passes that other ranks still make, and returns how many this rank had in the step. */
    double finishStep(Replica replica) {
        double ranksInPass;
        do {
            ranksInPass = exchange(replica, 0, 0, 0)[RANKS_IN_PASS];
        } while (ranksInPass > 0);
        return stepSamples;
    }

    private double[] exchange(Replica replica, int inPass, double samples, int tinyShares) {
        boolean[] now = replica.frozen();
        if (frozenFacts == null || !Arrays.equals(now, frozen)) {
            Map<String, String> facts = new LinkedHashMap<>();
            replica.trainable()
                    .forEach(weight -> facts.put('"' + weight.name() + '"', weight.isFrozen() ? "frozen" : "trained"));
            frozenFacts = new SharedFacts(communicator, NAME, "models", facts);
            frozen = now;
        }
        return frozenFacts.sum(1, inPass, samples, tinyShares);
    }

    /** Begins a step. A batch that has been delivered ahead stays announced. */
    void clear() {
        pass = null;
        stepSamples = 0;
    }
}
