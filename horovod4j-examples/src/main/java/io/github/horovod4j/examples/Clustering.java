package io.github.horovod4j.examples;

import static java.util.Locale.ROOT;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.examples.cluster.KMeans;
import io.github.horovod4j.examples.data.Digits;
import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.tensor.Tensor;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Clusters the bundled digits, of which each rank holds a different number. {@link KMeans} shows how. */
@Command(name = "kmeans", description = "Clusters the bundled digits, on uneven shards.", sortOptions = false)
public final class Clustering extends Example {
    private final Images digits = Digits.all();

    @Option(
            names = "--clusters",
            paramLabel = "N",
            defaultValue = "10",
            description = "The number of clusters. Default: ${DEFAULT-VALUE}.")
    private int clusterCount;

    public static void main(String[] args) {
        System.exit(new Clustering().commandLine(Horovod::init).execute(args));
    }

    @Override
    void checkOptions(CommandLine command) {
        requireFromOneTo(digits.count(), command, "--clusters", clusterCount);
    }

    @Override
    void run(Horovod hvd, PrintWriter out) {
        Images shard = digits.select(
                IntStream.range(shardStart(hvd.rank(), hvd.size()), shardStart(hvd.rank() + 1, hvd.size()))
                        .toArray());
        Tensor shardSizes = hvd.gather("shard sizes", Tensor.wrap(new int[] {shard.count()}), 0);
        out.printf(
                ROOT,
                "clustering %,d images in shards of %s%n",
                digits.count(),
                Arrays.toString(shardSizes.toIntArray()));

        KMeans kmeans = new KMeans(hvd, shard, clusterCount);
        int iterations = 0;
        do {
            kmeans.iterate();
            iterations++;
        } while (kmeans.movedImages() > 0);
        out.printf(
                ROOT,
                "settled in %d iterations, on clusters of %s%n",
                iterations,
                Arrays.toString(kmeans.clusterSizes()));
        out.printf(ROOT, "inertia: %.4f%n", kmeans.inertia());
    }

    /** Shards are uneven on purpose: their sizes go as 1 to 3 to 5 and so on. */
    private int shardStart(long rank, long rankCount) {
        return (int) (digits.count() * rank * rank / (rankCount * rankCount));
    }
}
