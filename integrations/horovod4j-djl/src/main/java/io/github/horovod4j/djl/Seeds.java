package io.github.horovod4j.djl;

import ai.djl.pytorch.jni.JniUtils;
import ai.djl.util.RandomUtils;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/**
 * Seeds the engine's and DJL's random generators, which cannot be read, from numbers that can be saved.
 *
 * <p>From the loading of a batch to its step, each rank draws numbers of its own. At other times ranks that the program
 * seeded alike draw alike, since it may count on that to shuffle or split its data.
 */
final class Seeds {
    // The elements of the state.
    private static final int SEED = 0;
    private static final int DISTINCT_SEEDS = 1;
    private static final int STEPS = 2;
    private static final int BATCHES_SINCE_STEP = 3;

    private final Communicator communicator;
    private final long ownSeed = RandomUtils.RANDOM.nextLong();
    private final long[] state = new long[BATCHES_SINCE_STEP + 1];
    private long forwardsSinceStep;
    private boolean differByRank;

    Seeds(Communicator communicator) {
        this.communicator = communicator;
    }

    /** Has each rank draw its own numbers from here on. */
    void split() {
        if (!differByRank) {
            differByRank = true;
            seed(communicator.rank(), forwardsSinceStep, state[BATCHES_SINCE_STEP]);
        }
    }

    /** Gives a forward pass numbers that do not depend on what has been drawn before it. */
    void beforeForward() {
        differByRank = true;
        seed(communicator.rank(), ++forwardsSinceStep);
    }

    /** Ends what {@link #split} began. */
    void merge() {
        if (differByRank) {
            reset();
        }
    }

    /** Counts a batch that all ranks have got, so that two validations in a row draw different numbers. */
    void countBatch() {
        state[BATCHES_SINCE_STEP]++;
    }

    /** The first step calls the other ranks. */
    void stepped() {
        if (state[DISTINCT_SEEDS] == 0) {
            long[] all = communicator
                    .allgather("seeds", Tensor.wrap(new long[] {ownSeed}))
                    .toLongArray();
            state[SEED] = all[0];
            state[DISTINCT_SEEDS] = LongStream.of(all).distinct().count();
        }
        state[STEPS]++;
        state[BATCHES_SINCE_STEP] = 0;
        restart();
    }

    /** Draws as at the start of a step. */
    void restart() {
        forwardsSinceStep = 0;
        reset();
    }

    private void reset() {
        differByRank = false;
        seed(state[DISTINCT_SEEDS] > 1 ? communicator.rank() : 0);
    }

    private void seed(long... parts) {
        long seed = mix(state[DISTINCT_SEEDS] == 0 ? ownSeed : state[SEED], state[STEPS]);
        for (long part : parts) {
            seed = mix(seed, part);
        }
        JniUtils.setSeed(seed);
        RandomUtils.RANDOM.setSeed(seed);
    }

    private static long mix(long seed, long part) {
        return new SplittableRandom(new SplittableRandom(seed).nextLong() + part).nextLong();
    }

    long[] state() {
        return state.clone();
    }

    void restore(long[] saved) {
        if (!Arrays.equals(saved, state)) {
            System.arraycopy(saved, 0, state, 0, state.length);
            restart();
        }
    }
}
