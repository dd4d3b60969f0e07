package io.github.horovod4j.tensor;

import static java.util.Objects.requireNonNull;

/** How the ranks' values are combined into one: a {@link ReduceOp}, or a function of your own. */
public sealed interface Reduction permits ReduceOp, Reduction.Custom {
    /**
     * Defines a reduction under a name. Every rank defines its own copy, and only the name crosses the wire.
     *
     * <p>The function is applied in rank order, {@code f(f(x0, x1), x2)}, so it need not commute. It runs on a worker
     * thread, on a few whole rows of the tensor at a time, so values that belong together should form a row. If it
     * throws, the operation fails on every rank and the job goes on; rows that were already reduced stay so.
     *
     * @throws IllegalArgumentException if the name is empty
     */
    static Reduction define(String name, Combiner combiner) {
        return new Custom(name, combiner);
    }

    /** The function of a user-defined reduction. It must be thread-safe, since calls may be reduced at once. */
    @FunctionalInterface
    interface Combiner {
        /**
         * Sets {@code accumulated}, the result of the ranks so far, to its combination with {@code next}. Both are
         * scratch of the same shape, valid only during the call.
         */
        void combine(Tensor accumulated, Tensor next) throws Exception;
    }

    /** What {@link #define} returns. Immutable. */
    final class Custom implements Reduction {
        private final String name;
        private final Combiner combiner;

        private Custom(String name, Combiner combiner) {
            if (name.isEmpty()) {
                throw new IllegalArgumentException("A reduction needs a name.");
            }
            this.name = name;
            this.combiner = requireNonNull(combiner, "combiner");
        }

        /** Returns what the ranks check that they agree on. */
        public String name() {
            return name;
        }

        /** Returns the function that combines two ranks' rows. */
        public Combiner combiner() {
            return combiner;
        }

        @Override
        public String toString() {
            return name;
        }
    }
}
