package io.github.horovod4j.internal.controller.autotune;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Looks for the best parameters one knob at a time: it tries each other value of a knob, keeps the best, and goes on to
 * the next. The knobs are few, coarse and nearly independent, so this takes fewer samples than fitting a model would.
 */
final class ParameterSearch {
    /** A smaller gain is taken for noise, and the defaults are the safer bet. */
    private static final double MIN_GAIN = 1.02;

    private final Deque<UnaryOperator<Parameters>> changes;
    private int samplesLeft;
    private Parameters best;
    private double bestScore;
    private @Nullable Parameters trial;

    /** Each of the {@code changes} sets one knob to one value. */
    ParameterSearch(Parameters start, List<UnaryOperator<Parameters>> changes, int maxSamples) {
        this.changes = new ArrayDeque<>(changes);
        samplesLeft = maxSamples;
        best = start;
        trial = start;
    }

    /** Returns the parameters to try, or at the end the best. */
    Parameters current() {
        return trial == null ? best : trial;
    }

    boolean isOver() {
        return trial == null;
    }

    double bestScore() {
        return bestScore;
    }

    /** Takes the score of the current parameters, where more is better. */
    void scored(double score) {
        if (score > bestScore * MIN_GAIN) {
            best = current();
            bestScore = score;
        }
        samplesLeft--;
        trial = null;
        while (trial == null && samplesLeft > 0 && !changes.isEmpty()) {
            Parameters next = changes.remove().apply(best);
            trial = next.equals(best) ? null : next;
        }
    }
}
