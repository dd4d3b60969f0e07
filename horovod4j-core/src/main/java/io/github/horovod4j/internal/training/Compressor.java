package io.github.horovod4j.internal.training;

import io.github.horovod4j.tensor.Tensor;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns one parameter's gradient into what travels, and the combined result back. It makes no calls itself. */
public interface Compressor {
    /** Sends the gradient itself, which is so reduced in place. */
    Compressor NONE = new Compressor() {
        @Override
        public Tensor encode(Tensor gradient) {
            return gradient;
        }

        @Override
        public @Nullable Tensor decode(Tensor combined, Tensor gradient, int ranksToAverage) {
            return null;
        }
    };

    /** Returns what this rank sends first. */
    Tensor encode(Tensor gradient);

    /**
     * Takes the result of a round. Returns what to send in a further one, or null once the gradient holds its result.
     *
     * @param ranksToAverage what to divide by, for a compressor whose results are gathered and not reduced
     */
    @Nullable
    Tensor decode(Tensor combined, Tensor gradient, int ranksToAverage);

    /** Returns what is kept from step to step and is the same on every rank. */
    default Map<String, Tensor> sharedState() {
        return Map.of();
    }

    /** Returns what is kept from step to step and is this rank's own. */
    default Map<String, Tensor> localState() {
        return Map.of();
    }
}
