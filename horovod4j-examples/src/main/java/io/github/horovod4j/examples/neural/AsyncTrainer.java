package io.github.horovod4j.examples.neural;

import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.kvstore.Aggregator;
import io.github.horovod4j.kvstore.Cells;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.KvTrainer;
import io.github.horovod4j.kvstore.Partitioning;
import io.github.horovod4j.kvstore.Table;
import io.github.horovod4j.kvstore.TrainerOptions;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Sgd;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * One rank's part in asynchronous training. The weights and the optimizer lie on the parameter store, and no rank waits
 * for another. Each takes its next batch by a ticket from a shared counter, so a fast rank simply takes more.
 */
public final class AsyncTrainer {
    private static final Sgd RULE = Sgd.of(0).withMomentum(0.9).withWeightDecay(1e-3);

    private final Images images;
    private final Recipe recipe;
    private final int rankCount;
    private final int batchSize;
    private final Model model;
    private final KvTrainer trainer;
    private final Table tickets;
    private final List<Integer> order;
    private final Random shuffler;
    private long shuffles;

    /** Builds the network and puts rank 0's random weights on the store. All ranks call this. */
    public AsyncTrainer(KvStore store, int rankCount, Images images, Recipe recipe) {
        this.images = images;
        this.recipe = recipe;
        this.rankCount = rankCount;
        batchSize = (Math.min(recipe.globalBatch(), images.count()) + rankCount - 1) / rankCount;
        model = new Model(images.pixelsPerImage(), batchSize, recipe.seed());
        trainer = KvTrainer.create(
                store, model.parameters(), TrainerOptions.defaults().withRule(RULE));
        tickets = store.create("tickets", DataType.INT64, Partitioning.RANGE);
        order = new ArrayList<>(IntStream.range(0, images.count()).boxed().toList());
        shuffler = new Random(recipe.seed());
    }

    /** Learns from batches until none is left, or the loss is no number. Returns how many images that was. */
    public long train() {
        long batchesPerEpoch = (images.count() + batchSize - 1L) / batchSize;
        long batchCount = batchesPerEpoch * recipe.epochs();
        long imageCount = 0;
        for (long ticket = takeTicket(); ticket < batchCount; ticket = takeTicket()) {
            int[] batch = batch(ticket / batchesPerEpoch, (int) (ticket % batchesPerEpoch));
            Map<String, Tensor> gradients = new HashMap<>();
            if (!Double.isFinite(model.backpropagate(images, batch, 1f / batchSize, gradients::put))) {
                break;
            }
            // Every rank's push is a step, so together they go as far as one step by the whole batch would.
            trainer.setRule(RULE.withLearningRate(
                    (double) recipe.learningRate() / rankCount * (1 - (double) ticket / batchCount)));
            trainer.step(gradients);
            imageCount += batch.length;
        }
        return imageCount;
    }

    private long takeTicket() {
        Tensor one = Tensor.wrap(new long[] {1});
        return tickets.pushPull(Cells.all(), one, Aggregator.ADD, one).getLong(0) - 1;
    }

    /** The ranks share a seed, so they agree on each epoch's order without a word. */
    private int[] batch(long epoch, int number) {
        for (; shuffles <= epoch; shuffles++) {
            Collections.shuffle(order, shuffler);
        }
        int from = number * batchSize;
        return order.subList(from, Math.min(order.size(), from + batchSize)).stream()
                .mapToInt(Integer::intValue)
                .toArray();
    }

    /** Returns the fraction of {@code test} that the store's weights classify correctly. */
    public double accuracy(Images test) {
        trainer.pull();
        return (double) model.countCorrect(
                        test, IntStream.range(0, test.count()).toArray())
                / test.count();
    }
}
