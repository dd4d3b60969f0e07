package io.github.horovod4j.djl;

import static java.util.Objects.requireNonNull;

import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Sampler;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.ShardSampler;
import io.github.horovod4j.training.Stateful;
import java.util.AbstractList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives each rank its share of every batch, for a data set's {@code setSampling}. All ranks take the same steps as one
 * process would, and together see each sample once in an epoch. A batch with fewer samples than there are ranks leaves
 * some shares empty.
 *
 * <p>Training goes on from where its last pass over the data stopped, so all ranks must read alike. An epoch's first
 * batch waits for the other ranks, and takes rank 0's seed. Not thread-safe.
 */
public final class DistributedSampler implements Sampler, Stateful {
    private static final String POSITION = "position";

    private final Communicator communicator;
    private final int sampleCount;
    private final int globalBatchSize;

    /** Deals to the loader, which may be ahead. */
    private final ShardSampler dealt;

    /** Stands after the last batch that the program has got. */
    private final ShardSampler delivered;

    private @Nullable Pass pass;
    private boolean isSaved;

    private DistributedSampler(
            Communicator communicator, Supplier<ShardSampler> shards, int sampleCount, int globalBatchSize) {
        this.communicator = communicator;
        this.sampleCount = sampleCount;
        this.globalBatchSize = globalBatchSize;
        dealt = shards.get();
        delivered = shards.get();
        if (globalBatchSize < 1) {
            throw new IllegalArgumentException("The batch size must be at least 1, not " + globalBatchSize + ".");
        }
    }

    /** Shuffles anew in each epoch, by rank 0's seed. The batch size counts over all ranks. */
    public static DistributedSampler shuffled(
            Communicator communicator, int sampleCount, int globalBatchSize, long seed) {
        return new DistributedSampler(
                communicator,
                () -> ShardSampler.shuffled(communicator, sampleCount, seed),
                sampleCount,
                globalBatchSize);
    }

    /** Keeps the data's order. The batch size counts over all ranks. */
    public static DistributedSampler inOrder(Communicator communicator, int sampleCount, int globalBatchSize) {
        return new DistributedSampler(
                communicator, () -> ShardSampler.inOrder(communicator, sampleCount), sampleCount, globalBatchSize);
    }

    @Override
    public Iterator<List<Long>> sample(RandomAccessDataset dataset) {
        if (dataset.size() != sampleCount) {
            throw new IllegalArgumentException("The sampler was made for " + sampleCount
                    + " samples, but the data set has " + dataset.size() + ". Give each data set its own sampler.");
        }
        if (pass != null && pass.isFollowed && !pass.hasTrained && !isSaved && !pass.hasEnded) {
            // An evaluation that was cut short, as by a lost rank, is worth nothing, and begins again.
            positionOf(delivered).copyFrom(pass.start);
        } else if (hasDeliveredAll()) {
            delivered.nextEpoch();
        }
        positionOf(dealt).copyFrom(positionOf(delivered));
        pass = new Pass();
        return pass;
    }

    /**
     * Tells whether this program has got the epoch's last batch. One that has been restored to that place has yet to
     * do what follows its loop, such as validation, so it gets a pass with no batches first.
     */
    private boolean hasDeliveredAll() {
        return pass != null && pass.hasDealt && delivered.remaining() == 0;
    }

    /** Returns the number of this epoch, from 0: how many passes over the data are complete. */
    public int epoch() {
        return delivered.epoch() + (hasDeliveredAll() ? 1 : 0);
    }

    /** Returns the size of this rank's share of a full batch, rounded up. */
    @Override
    public int getBatchSize() {
        return (globalBatchSize - 1) / communicator.size() + 1;
    }

    /**
     * Returns {@code position}, which follows the last batch that the program has got.
     *
     * @throws IllegalStateException if an executor loads batches ahead, and they do not come through {@link
     *     DistributedTrainer#iterateDataset}
     */
    @Override
    public Map<String, Tensor> sharedState() {
        if (pass != null && pass.isLoadedAhead && !pass.isFollowed && !pass.hasEnded) {
            throw new IllegalStateException("An executor loads batches ahead, so the sampler cannot tell which have "
                    + "been used. Take the batches from trainer.iterateDataset.");
        }
        isSaved = true;
        return delivered.sharedState();
    }

    /** Forgets the pass over the data that is under way. */
    @Override
    public void discardStep() {
        pass = null;
    }

    private static Tensor positionOf(ShardSampler shards) {
        return requireNonNull(shards.sharedState().get(POSITION));
    }

    private static Tensor copyOfPosition(ShardSampler shards) {
        return Tensor.wrap(positionOf(shards).toLongArray());
    }

    /** One pass over the data. Until a trainer follows it, a batch counts as delivered when it is dealt. */
    private final class Pass implements Iterator<List<Long>> {
        final Tensor start = copyOfPosition(dealt);
        final Thread dealer = Thread.currentThread();
        volatile boolean isLoadedAhead;
        boolean hasDealt;
        boolean isFollowed;
        boolean hasTrained;
        boolean hasEnded;

        @Override
        public boolean hasNext() {
            if (dealt.remaining() == 0 && !isFollowed) {
                end();
            }
            return !hasEnded && dealt.remaining() > 0;
        }

        void end() {
            if (!hasEnded) {
                hasEnded = true;
                delivered.nextEpoch();
            }
        }

        @Override
        public List<Long> next() {
            int batchSize = Math.min(globalBatchSize, dealt.remaining());
            int[] own = dealt.nextShare(globalBatchSize);
            hasDealt = true;
            if (!isFollowed) {
                positionOf(delivered).copyFrom(positionOf(dealt));
            }
            if (batchSize >= communicator.size()) {
                return new Share(this, own, false);
            }
            int[] whole =
                    communicator.allgather("sampler batch", Tensor.wrap(own)).toIntArray();
            return new Share(this, own.length > 0 ? own : whole, own.length == 0);
        }
    }

    /**
     * The numbers of this rank's samples in a batch, which DJL hands on as the batch's indices.
     *
     * <p>DJL cannot load no samples, so an empty share lists the whole batch, which a trainer then drops. Where none
     * does, all samples still count equally.
     */
    final class Share extends AbstractList<Long> {
        private final Pass owner;
        private final int[] samples;
        private final boolean standsForEmpty;
        private final Tensor end = copyOfPosition(dealt);

        private Share(Pass owner, int[] samples, boolean standsForEmpty) {
            this.owner = owner;
            this.samples = samples;
            this.standsForEmpty = standsForEmpty;
        }

        @Override
        public Long get(int index) {
            owner.isLoadedAhead |= !Thread.currentThread().equals(owner.dealer);
            return (long) samples[index];
        }

        @Override
        public int size() {
            return samples.length;
        }

        boolean standsForEmpty() {
            return standsForEmpty;
        }

        Share emptied() {
            return new Share(owner, new int[0], true);
        }

        /** Says that the program has got this batch. */
        void deliver() {
            owner.isFollowed = true;
            owner.hasEnded = false;
            positionOf(delivered).copyFrom(end);
        }

        /** Says that the program trains on this batch. */
        void train() {
            owner.hasTrained = true;
        }

        /** Says that the program has asked for a batch after this one, and there is none. */
        void endPass() {
            if (delivered.remaining() == 0) {
                owner.end();
            }
        }
    }
}
