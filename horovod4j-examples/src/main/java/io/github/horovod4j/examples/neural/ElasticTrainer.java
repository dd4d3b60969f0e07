package io.github.horovod4j.examples.neural;

import static java.util.Locale.ROOT;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.elastic.ElasticState;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.DistributedOptimizer;
import io.github.horovod4j.training.Replicas;
import io.github.horovod4j.training.Sgd;
import io.github.horovod4j.training.ShardSampler;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.Optional;

/**
 * Trains the classifier on whatever workers there are. All that a step changes is in the state, and nothing else is.
 */
public final class ElasticTrainer {
    private static final double MOMENTUM = 0.9;
    private static final int STEPS_PER_CHECKPOINT = 200;

    private final Horovod hvd;
    private final Dataset data;
    private final Recipe recipe;
    private final Model model;
    private final ShardSampler sampler;
    private final DistributedOptimizer optimizer;
    private final double[] epochLoss = {0};
    private final ElasticState state;

    public ElasticTrainer(Horovod hvd, Dataset data, Recipe recipe, Optional<CheckpointFolder> checkpoints) {
        this.hvd = hvd;
        this.data = data;
        this.recipe = recipe;
        Images images = data.training();
        model = new Model(images.pixelsPerImage(), Math.min(recipe.globalBatch(), images.count()), recipe.seed());
        sampler = ShardSampler.shuffled(hvd, images.count(), recipe.seed());
        optimizer = new DistributedOptimizer(
                hvd, model.parameters(), Sgd.of(recipe.learningRate()).withMomentum(MOMENTUM));
        ElasticState.Builder builder = ElasticState.builder(hvd)
                .add(model.parameters())
                .add("optimizer", optimizer)
                .add("sampler", sampler)
                .add("epoch loss", Tensor.wrap(epochLoss));
        checkpoints.ifPresent(folder -> builder.checkpoints(folder, STEPS_PER_CHECKPOINT));
        state = builder.build();
    }

    /** Trains to the end, and returns the accuracy on the held-out images. */
    public double run(PrintWriter out) {
        return state.run(() -> {
            out.printf(
                    ROOT,
                    "training from step %d with %d %s%n",
                    state.commitNumber(),
                    hvd.size(),
                    hvd.size() == 1 ? "rank" : "ranks");
            for (; sampler.epoch() < recipe.epochs(); sampler.nextEpoch()) {
                while (sampler.remaining() > 0) {
                    step();
                    state.commit();
                }
                endEpoch(out);
            }
            Replicas.check(hvd, model.parameters());
            return accuracy();
        });
    }

    private void step() {
        optimizer.setLearningRate(recipe.learningRate() * (1 - sampler.progress() / recipe.epochs()));
        int[] share = sampler.nextShare(recipe.globalBatch());
        optimizer.beginPass(share.length);
        double loss = model.backpropagate(data.training(), share, 1f / share.length, optimizer::submit);
        optimizer.step();
        epochLoss[0] += hvd.allreduce(loss, ReduceOp.SUM);
    }

    private void endEpoch(PrintWriter out) {
        if (!Double.isFinite(epochLoss[0])) {
            throw new ArithmeticException(
                    "Training diverged in epoch " + (sampler.epoch() + 1) + ". Lower --learning-rate.");
        }
        out.printf(
                ROOT,
                "epoch %2d/%d  loss %.4f%n",
                sampler.epoch() + 1,
                recipe.epochs(),
                epochLoss[0] / data.training().count());
        epochLoss[0] = 0;
    }

    private double accuracy() {
        Images test = data.test();
        long correct =
                model.countCorrect(test, ShardSampler.inOrder(hvd, test.count()).nextShare(test.count()));
        return (double) hvd.allreduce(correct, ReduceOp.SUM) / test.count();
    }

    /** Returns a checksum of the bits of the weights. */
    public int weightsChecksum() {
        return Arrays.deepHashCode(
                model.parameters().values().stream().map(Tensor::toFloatArray).toArray());
    }
}
