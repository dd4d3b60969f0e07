package io.github.horovod4j.examples.neural;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.Handle;
import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;

/**
 * One rank's part in data-parallel training. Every rank holds the whole network and walks through the same batches. It
 * computes the gradient of its share of each, and an allreduce gives all ranks the gradient of the whole.
 */
public final class Trainer {
    static final int HIDDEN_UNITS = 128;

    private final Communicator ranks;
    private final Images images;
    private final Recipe recipe;
    private final Network network;
    private final Random shuffler;
    private final int[] order;
    private final int batchSize;
    private final List<Gradient> gradients = new ArrayList<>();
    private final List<Handle<Tensor>> pending = new ArrayList<>();
    private long imagesSeen;

    private record Gradient(String name, Tensor tensor) {}

    /** Builds the network and gives it rank 0's random weights. All ranks call this, with the same arguments. */
    public Trainer(Communicator ranks, Images images, Recipe recipe) {
        this.ranks = ranks;
        this.images = images;
        this.recipe = recipe;
        shuffler = new Random(recipe.seed());
        order = IntStream.range(0, images.count()).toArray();
        batchSize = Math.min(recipe.globalBatch(), images.count());
        int largestShare = (batchSize + ranks.size() - 1) / ranks.size();
        network = new Network(images.pixelsPerImage(), HIDDEN_UNITS, largestShare);

        Random initializer = new Random(shuffler.nextLong());
        for (Layer layer : network.layers()) {
            if (ranks.rank() == 0) {
                layer.randomize(initializer);
            }
            layer.setWeights(ranks.broadcast(layer.copyWeights(), 0));
            gradients.add(new Gradient(layer.name() + ".gradient", Tensor.wrap(layer.gradient())));
        }
    }

    /** Makes one of the recipe's passes over the images, with all ranks, and returns the mean loss. */
    public double trainEpoch() {
        shuffle();
        double loss = 0;
        for (int start = 0; start < order.length; start += batchSize) {
            loss += step(start, Math.min(batchSize, order.length - start));
        }
        return ranks.allreduce(loss, ReduceOp.SUM) / order.length;
    }

    /** Returns the fraction of {@code test} that is classified correctly. Each rank classifies its share. */
    public double accuracy(Images test) {
        int end = shareStart(ranks.rank() + 1, test.count());
        long correct = 0;
        for (int image = shareStart(ranks.rank(), test.count()); image < end; image++) {
            if (network.classify(test, image) == test.label(image)) {
                correct++;
            }
        }
        return (double) ranks.allreduce(correct, ReduceOp.SUM) / test.count();
    }

    /** Returns a checksum of the bits of this rank's weights. */
    public long weightsChecksum() {
        CRC32C checksum = new CRC32C();
        for (Layer layer : network.layers()) {
            float[] weights = layer.copyWeights();
            ByteBuffer bytes = ByteBuffer.allocate(weights.length * Float.BYTES);
            bytes.asFloatBuffer().put(weights);
            checksum.update(bytes);
        }
        return checksum.getValue();
    }

    Network network() {
        return network;
    }

    /** Learns from one batch, and returns the summed loss of this rank's share. */
    private double step(int batchStart, int imageCount) {
        int from = batchStart + shareStart(ranks.rank(), imageCount);
        int to = batchStart + shareStart(ranks.rank() + 1, imageCount);
        // Shares can be unequal or empty, so an average of the ranks' means would weigh images unequally.
        // Each rank divides by the whole batch instead, and the ranks add up.
        double loss = network.backpropagate(images, order, from, to, 1f / imageCount);
        sumGradients();

        double progress = (double) imagesSeen / order.length / recipe.epochs();
        for (Layer layer : network.layers()) {
            layer.descend((float) (recipe.learningRate() * (1 - progress)));
        }
        imagesSeen += imageCount;
        return loss;
    }

    /** Submits all gradients before waiting for any, so that they can travel together. */
    private void sumGradients() {
        for (Gradient gradient : gradients) {
            pending.add(ranks.allreduceAsync(gradient.name(), gradient.tensor(), ReduceOp.SUM));
        }
        pending.forEach(Handle::await);
        pending.clear();
    }

    /** Returns where a rank's share of {@code count} items starts, which is where the previous rank's ends. */
    private int shareStart(int rank, int count) {
        return (int) ((long) count * rank / ranks.size());
    }

    /** The ranks share a seed, so they agree on the order without a word. */
    private void shuffle() {
        for (int last = order.length - 1; last > 0; last--) {
            int other = shuffler.nextInt(last + 1);
            int image = order[other];
            order[other] = order[last];
            order[last] = image;
        }
    }
}
