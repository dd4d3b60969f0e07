package io.github.horovod4j.examples;

import static java.util.Locale.ROOT;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.neural.Recipe;
import java.io.PrintWriter;

/**
 * What rank 0 says about training. It writes whole lines and redraws nothing, since a launcher tags each line, and its
 * numbers look the same in every locale, since scripts read them.
 */
final class Progress {
    private static final double NANOS_PER_SECOND = 1e9;

    private final PrintWriter out;
    private final int rankCount;
    private final Dataset data;
    private final Recipe recipe;
    private long startNanos;
    private long lastEpochEndNanos;

    Progress(Communicator ranks, PrintWriter out, Dataset data, Recipe recipe) {
        this.out = out;
        this.rankCount = ranks.size();
        this.data = data;
        this.recipe = recipe;
    }

    void start() {
        out.printf(
                ROOT,
                "training on %,d images with %d %s, global batch %d; %,d images held out%n",
                data.training().count(),
                rankCount,
                rankCount == 1 ? "rank" : "ranks",
                recipe.globalBatch(),
                data.test().count());
        startNanos = System.nanoTime();
        lastEpochEndNanos = startNanos;
    }

    void epochEnded(int epoch, double loss) {
        long nowNanos = System.nanoTime();
        double imagesPerSecond = data.training().count() * NANOS_PER_SECOND / (nowNanos - lastEpochEndNanos);
        lastEpochEndNanos = nowNanos;
        out.printf(ROOT, "epoch %2d/%d  loss %.4f  %,7.0f images/s%n", epoch, recipe.epochs(), loss, imagesPerSecond);
    }

    void finish(long weightsChecksum, double accuracy) {
        double seconds = (lastEpochEndNanos - startNanos) / NANOS_PER_SECOND;
        double imagesPerSecond = (double) data.training().count() * recipe.epochs() / seconds;
        out.printf(ROOT, "trained in %.2f s at %,.0f images/s%n", seconds, imagesPerSecond);
        out.printf(ROOT, "all ranks hold the same weights (checksum %08x)%n", weightsChecksum);
        out.printf(ROOT, "test accuracy: %.4f%n", accuracy);
    }
}
