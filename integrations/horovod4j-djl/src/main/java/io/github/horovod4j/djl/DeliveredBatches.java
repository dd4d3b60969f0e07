package io.github.horovod4j.djl;

import ai.djl.training.dataset.Batch;
import ai.djl.translate.Batchifier;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** Hands a program its batches, and tells the sampler and the trainer which it has got. A loader may be far ahead. */
final class DeliveredBatches {
    private final PassWeights passWeights;
    private final Seeds seeds;
    private DistributedSampler.@Nullable Share latest;

    DeliveredBatches(PassWeights passWeights, Seeds seeds) {
        this.passWeights = passWeights;
        this.seeds = seeds;
    }

    /** Says that the program trains on the batch that it last got. */
    void train() {
        if (latest != null) {
            latest.train();
        }
    }

    Iterator<Batch> follow(Iterator<Batch> loader) {
        return new Iterator<>() {
            private DistributedSampler.@Nullable Share last;

            @Override
            public boolean hasNext() {
                if (loader.hasNext()) {
                    return true;
                }
                if (last != null) {
                    last.endPass();
                    last = null;
                }
                seeds.merge();
                return false;
            }

            @Override
            public Batch next() {
                seeds.split();
                Batch batch = loader.next();
                last = batch.getIndices() instanceof DistributedSampler.Share share ? share : null;
                latest = last;
                if (last != null) {
                    last.deliver();
                    seeds.countBatch();
                    batch = last.standsForEmpty() ? emptied(batch, last) : batch;
                }
                passWeights.delivered(batch.getSize());
                return batch;
            }
        };
    }

    private static Batch emptied(Batch batch, DistributedSampler.Share share) {
        return new Batch(
                batch.getManager(),
                Rows.slice(batch.getData(), 0, 0, share.size()),
                Rows.slice(batch.getLabels(), 0, 0, share.size()),
                0,
                Batchifier.STACK,
                Batchifier.STACK,
                batch.getProgress(),
                batch.getProgressTotal(),
                share.emptied());
    }
}
