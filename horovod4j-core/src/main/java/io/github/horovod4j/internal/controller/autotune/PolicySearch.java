package io.github.horovod4j.internal.controller.autotune;

import io.github.horovod4j.internal.negotiation.Policy;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Looks for the best policy one knob at a time: it tries each other value of a knob, keeps the best, and goes on to the
 * next. The knobs are few, coarse and nearly independent, so this takes fewer samples than fitting a model would.
 */
final class PolicySearch {
    /** A smaller gain is taken for noise, and the defaults are the safer bet. */
    private static final double MIN_GAIN = 1.02;

    private final Deque<UnaryOperator<Policy>> changes;
    private int samplesLeft;
    private Policy best;
    private double bestScore;
    private @Nullable Policy trial;

    /** Each of the {@code changes} sets one knob to one value. */
    PolicySearch(Policy start, List<UnaryOperator<Policy>> changes, int maxSamples) {
        this.changes = new ArrayDeque<>(changes);
        samplesLeft = maxSamples;
        best = start;
        trial = start;
    }

    /** Returns the policy to try, or at the end the best. */
    Policy current() {
        return trial == null ? best : trial;
    }

    boolean isOver() {
        return trial == null;
    }

    double bestScore() {
        return bestScore;
    }

    /** Takes the score of the current policy, where more is better. */
    void scored(double score) {
        if (score > bestScore * MIN_GAIN) {
            best = current();
            bestScore = score;
        }
        samplesLeft--;
        trial = null;
        while (trial == null && samplesLeft > 0 && !changes.isEmpty()) {
            Policy next = changes.remove().apply(best);
            trial = next.equals(best) ? null : next;
        }
    }
}
