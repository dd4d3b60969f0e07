package io.github.horovod4j.training;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.training.SharedFacts;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.SplittableRandom;

/**
 * Deals the numbers of a data set's samples to the ranks, each exactly once in an epoch.
 *
 * <pre>{@code
 * for (; sampler.epoch() < epochs; sampler.nextEpoch()) {
 *     while (sampler.remaining() > 0) {
 *         train(sampler.nextBatch(32));
 *     }
 * }
 * }</pre>
 *
 * <p>An epoch has one order, which all ranks work out alike, and each step deals out the next stretch of it. So all
 * ranks take the same number of steps, and the position is one number that means the same to a job of any size. Nothing
 * is padded: an epoch's last batches may be short, and on some ranks empty.
 *
 * <p>Every rank makes the same calls. Only an epoch's first batch waits for the other ranks: all then take rank 0's
 * seed and epoch, and all throw {@link OperationFailedException} if they differ in their samples or batch size. Not
 * thread-safe.
 */
public final class ShardSampler implements Stateful {
    // The elements of the state.
    private static final int EPOCH = 0;
    private static final int DEALT = 1;
    private static final int SEED = 2;
    private static final int SAMPLE_COUNT = 3;

    private static final String NAME = "sampler";
    private static final long GOLDEN_RATIO = 0x9e37_79b9_7f4a_7c15L;

    private final Communicator communicator;
    private final boolean shuffled;
    private final long[] state;
    private final int[] order;

    /** The epoch and seed that the order is for. */
    private long[] orderKey = {};

    private ShardSampler(Communicator communicator, int sampleCount, boolean shuffled, long seed) {
        this.communicator = communicator;
        this.shuffled = shuffled;
        order = new int[Require.atLeast(0, "number of samples", sampleCount)];
        state = new long[] {0, 0, seed, sampleCount};
    }

    /** Deals samples in a new order in each epoch. Rank 0's seed decides it. */
    public static ShardSampler shuffled(Communicator communicator, int sampleCount, long seed) {
        return new ShardSampler(communicator, sampleCount, true, seed);
    }

    /** Deals samples in ascending order, as for evaluation. */
    public static ShardSampler inOrder(Communicator communicator, int sampleCount) {
        return new ShardSampler(communicator, sampleCount, false, 0);
    }

    /**
     * Returns this rank's next samples, where every rank takes {@code batchSize}.
     *
     * @throws NoSuchElementException if the epoch has none left
     */
    public int[] nextBatch(int batchSize) {
        return deal((long) Require.atLeast(1, "batch size", batchSize) * communicator.size());
    }

    /**
     * Returns this rank's share of the next {@code globalBatchSize} samples, so that a job of any size sees the same
     * samples at each step. If they do not divide evenly, the first ranks get one more.
     *
     * @throws NoSuchElementException if the epoch has none left
     */
    public int[] nextShare(int globalBatchSize) {
        return deal(Require.atLeast(1, "global batch size", globalBatchSize));
    }

    private int[] deal(long wanted) {
        int rank = communicator.rank();
        int size = communicator.size();
        if (rank < 0) {
            throw new IllegalStateException("This rank is not in " + communicator + ", so it gets no samples.");
        }
        int count = (int) Math.min(wanted, remaining());
        if (count == 0) {
            throw new NoSuchElementException("Epoch " + epoch() + " has no samples left. Call nextEpoch().");
        }
        if (state[DEALT] == 0) {
            agreeOnEpoch(count);
        }
        int from = (int) state[DEALT] + rank * (count / size) + Math.min(rank, count % size);
        state[DEALT] += count;
        return Arrays.copyOfRange(order(), from, from + count / size + (rank < count % size ? 1 : 0));
    }

    /** Ranks that deal from different orders, or by different steps, would use some samples twice and others never. */
    private void agreeOnEpoch(int globalBatchSize) {
        Map<String, String> facts = new LinkedHashMap<>();
        facts.put("the number of samples", String.valueOf(order.length));
        facts.put("the global batch size", String.valueOf(globalBatchSize));
        facts.put("the order", shuffled ? "shuffled" : "ascending");
        new SharedFacts(communicator, NAME, "samplers", facts).verify();
        // Not a broadcast, since rank 0 may have joined.
        Tensor all = communicator.allgather(NAME + " order", Tensor.wrap(new long[] {state[EPOCH], state[SEED]}));
        state[EPOCH] = all.getLong(0);
        state[SEED] = all.getLong(1);
    }

    /**
     * Returns a new generator for what is random in the batch last dealt, such as dropout or noise. It differs from
     * rank to rank and from batch to batch, and is the same again in a job that resumes.
     */
    public Random random() {
        long seed = 0;
        for (long part : new long[] {state[SEED], state[EPOCH], state[DEALT], communicator.rank()}) {
            seed = new SplittableRandom(seed ^ part).nextLong();
        }
        return new Random(seed);
    }

    /** The algorithm of {@link Random} is fixed by its specification, so every JVM shuffles alike. */
    private int[] order() {
        long[] key = {state[EPOCH], state[SEED]};
        if (!Arrays.equals(key, orderKey)) {
            orderKey = key;
            long mixed = ((state[SEED] + 1) * GOLDEN_RATIO + state[EPOCH]) * GOLDEN_RATIO;
            Random random = new Random(mixed >>> Short.SIZE);
            for (int sample = 0; sample < order.length; sample++) {
                int place = shuffled ? random.nextInt(sample + 1) : sample;
                order[sample] = order[place];
                order[place] = sample;
            }
        }
        return order;
    }

    /**
     * Returns how many of this epoch's samples have not been dealt to any rank.
     *
     * @throws IllegalStateException if the state was restored from a sampler of another data set
     */
    public int remaining() {
        if (state[SAMPLE_COUNT] != order.length) {
            throw new IllegalStateException("The sampler's position is in a data set of " + state[SAMPLE_COUNT]
                    + " samples, but this one has " + order.length + ". Use the same data, or start afresh.");
        }
        return (int) (order.length - state[DEALT]);
    }

    /** Returns the number of this epoch, from 0. */
    public int epoch() {
        return (int) state[EPOCH];
    }

    /** Returns the epochs dealt so far, with the part of this one, as a {@link LearningRateSchedule} takes them. */
    public double progress() {
        return epoch() + (double) state[DEALT] / Math.max(1, order.length);
    }

    /** Goes to the start of the next epoch, leaving out whatever remains of this one. */
    public void nextEpoch() {
        state[EPOCH]++;
        state[DEALT] = 0;
    }

    /** Returns {@code position}. A batch counts once it is dealt, so save this only when every batch has been used. */
    @Override
    public Map<String, Tensor> sharedState() {
        return Map.of("position", Tensor.wrap(state));
    }
}
