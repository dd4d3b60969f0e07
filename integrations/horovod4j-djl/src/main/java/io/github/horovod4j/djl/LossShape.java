package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import java.util.function.Supplier;

/** Tells a loss with a number for each sample, which DJL sums, from one that is a mean over the samples. */
final class LossShape {
    private boolean isPerSample = true;
    private boolean isKnown;

    /** With a single sample both may have the shape [1], and then it is what it was with more. */
    boolean isPerSample(NDArray loss, long rowCount) {
        if (loss.isScalar() || rowCount > 1) {
            isPerSample = !loss.isScalar() && loss.size(0) == rowCount;
            isKnown = true;
        }
        return isPerSample;
    }

    /** Computes the loss only as long as its shape is in doubt. */
    boolean isPerSample(Supplier<NDArray> loss, long rowCount) {
        return isKnown ? isPerSample : isPerSample(loss.get(), rowCount);
    }
}
