package io.github.horovod4j.training;

import io.github.horovod4j.Communicator;
import java.util.Arrays;

/**
 * A learning rate as a function of progress. Those made here are immutable, so a job that resumes has nothing to
 * restore, and they give the same bits on any machine. A bad argument throws {@link IllegalArgumentException}.
 *
 * <pre>{@code
 * LearningRateSchedule schedule = LearningRateSchedule.cosine(0.1, 90).withWarmup(hvd, 5);
 * optimizer.setLearningRate(schedule.rateAt(sampler.progress()));
 * }</pre>
 */
@FunctionalInterface
public interface LearningRateSchedule {
    /** Returns the rate after so many epochs, which need not be whole. Round them down to change it once an epoch. */
    double rateAt(double epochs);

    /** Stays at one rate. */
    static LearningRateSchedule constant(double rate) {
        return steps(rate, 1);
    }

    /** Multiplies the rate by {@code factor} at each of the given epochs. */
    static LearningRateSchedule steps(double rate, double factor, double... atEpochs) {
        Require.notNegative("learning rate", rate);
        Require.notNegative("factor", factor);
        double[] milestones = Arrays.stream(atEpochs)
                .map(at -> Require.notNegative("epoch", at))
                .toArray();
        return epochs -> {
            double current = rate;
            for (double milestone : milestones) {
                current *= epochs >= milestone ? factor : 1;
            }
            return current;
        };
    }

    /** Multiplies the rate by {@code factor} in the course of each epoch. */
    static LearningRateSchedule exponential(double rate, double factor) {
        Require.notNegative("learning rate", rate);
        Require.positive("factor", factor);
        return epochs -> rate * StrictMath.pow(factor, epochs);
    }

    /** Falls along half a cosine wave, to zero at {@code lastEpoch}. */
    static LearningRateSchedule cosine(double rate, double lastEpoch) {
        Require.notNegative("learning rate", rate);
        Require.positive("last epoch", lastEpoch);
        return epochs -> rate * (1 + StrictMath.cos(Math.PI * Math.min(1, epochs / lastEpoch))) / 2;
    }

    /**
     * Starts at this schedule's rate divided by the number of ranks, and rises in a line to the full rate. That lets a
     * job use a rate that has been multiplied by its size (Goyal and others, 2017).
     */
    default LearningRateSchedule withWarmup(Communicator communicator, double warmupEpochs) {
        Require.notNegative("number of warm-up epochs", warmupEpochs);
        return epochs -> {
            int size = communicator.size();
            return epochs < warmupEpochs
                    ? rateAt(epochs) * (1 + epochs * (size - 1) / warmupEpochs) / size
                    : rateAt(epochs);
        };
    }
}
