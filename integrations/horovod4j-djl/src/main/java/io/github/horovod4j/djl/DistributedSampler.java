package io.github.horovod4j.djl;

import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Sampler;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.ShardSampler;
import io.github.horovod4j.training.Stateful;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/**
 * Gives each rank its share of every batch, for a data set's {@code setSampling}. All ranks take the same number of
 * steps, and together see each sample once in an epoch. DJL cannot train on nothing, so a last batch with fewer samples
 * than there are ranks joins the one before it.
 *
 * <p>A pass over the data goes on from where the last one stopped, so all ranks must read alike. Not thread-safe.
 */
public final class DistributedSampler implements Sampler, Stateful {
    private final Communicator communicator;
    private final ShardSampler shards;
    private final int sampleCount;
    private final int globalBatchSize;

    private DistributedSampler(Communicator communicator, ShardSampler shards, int sampleCount, int globalBatchSize) {
        this.communicator = communicator;
        this.shards = shards;
        this.sampleCount = sampleCount;
        this.globalBatchSize = globalBatchSize;
        requireASampleForEachRank();
    }

    /** Shuffles anew in each epoch. The batch size counts over all ranks, which all give the same arguments. */
    public static DistributedSampler shuffled(
            Communicator communicator, int sampleCount, int globalBatchSize, long seed) {
        return new DistributedSampler(
                communicator, ShardSampler.shuffled(communicator, sampleCount, seed), sampleCount, globalBatchSize);
    }

    /** Keeps the data's order. The batch size counts over all ranks, which all give the same arguments. */
    public static DistributedSampler inOrder(Communicator communicator, int sampleCount, int globalBatchSize) {
        return new DistributedSampler(
                communicator, ShardSampler.inOrder(communicator, sampleCount), sampleCount, globalBatchSize);
    }

    private void requireASampleForEachRank() {
        if (Math.min(sampleCount, globalBatchSize) < communicator.size()) {
            throw new IllegalArgumentException("Each of " + communicator.size() + " ranks needs a sample of every "
                    + "batch, but there are " + sampleCount + " in batches of " + globalBatchSize
                    + ". Use more samples, larger batches or fewer ranks.");
        }
    }

    @Override
    public Iterator<List<Long>> sample(RandomAccessDataset dataset) {
        if (dataset.size() != sampleCount) {
            throw new IllegalArgumentException("The sampler was made for " + sampleCount
                    + " samples, but the data set has " + dataset.size() + ". Give each data set its own sampler.");
        }
        requireASampleForEachRank();
        if (shards.remaining() == 0) {
            shards.nextEpoch();
        }
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                return shards.remaining() > 0;
            }

            @Override
            public List<Long> next() {
                boolean isLast = shards.remaining() - globalBatchSize < communicator.size();
                int[] share = shards.nextShare(isLast ? sampleCount : globalBatchSize);
                return Arrays.stream(share).asLongStream().boxed().toList();
            }
        };
    }

    /** Returns the number of this epoch, from 0: how many passes over the data have been dealt whole. */
    public int epoch() {
        return shards.epoch() + (shards.remaining() == 0 ? 1 : 0);
    }

    /** Returns the size of this rank's share of a full batch, rounded up. */
    @Override
    public int getBatchSize() {
        return (globalBatchSize - 1) / communicator.size() + 1;
    }

    /** Returns {@code position}. It counts batches that an executor has fetched ahead, so save it only without one. */
    @Override
    public Map<String, Tensor> sharedState() {
        return shards.sharedState();
    }
}
