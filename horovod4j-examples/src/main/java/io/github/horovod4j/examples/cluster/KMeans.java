package io.github.horovod4j.examples.cluster;

import static io.github.horovod4j.tensor.ReduceOp.SUM;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.List;

/**
 * Lloyd's algorithm, on images of which each rank holds a shard. Ranks exchange sums and counts and never means, so
 * every image weighs the same, however large or empty the shards are.
 */
public final class KMeans {
    private static final int NO_CLUSTER = -1;

    private final Communicator ranks;
    private final Images shard;
    private final float[] pixels;
    private final int[] clusterByImage;
    private final double[][] centres;

    // Each rank tallies its shard here, and one allreduce turns the tallies into those of all images.
    private final double[] pixelSums;
    private final long[] clusterSizes;
    private final long[] movedImages = new long[1];
    private final double[] inertia = new double[1];
    private final List<Tensor> tallies;

    /** Starts from centres that are images. All ranks must call this, with as many images in all as clusters. */
    public KMeans(Communicator ranks, Images shard, int clusterCount) {
        this.ranks = ranks;
        this.shard = shard;
        pixels = new float[shard.pixelsPerImage()];
        clusterByImage = new int[shard.count()];
        Arrays.fill(clusterByImage, NO_CLUSTER);
        centres = new double[clusterCount][pixels.length];
        pixelSums = new double[clusterCount * pixels.length];
        clusterSizes = new long[clusterCount];
        tallies = List.of(
                Tensor.wrap(pixelSums), Tensor.wrap(clusterSizes), Tensor.wrap(movedImages), Tensor.wrap(inertia));
        chooseFirstCentres();
    }

    /** Takes images at even steps through the shards laid end to end, so that it does not matter where they are cut. */
    private void chooseFirstCentres() {
        long imageCount = ranks.allreduce(shard.count(), SUM);
        long imagesBefore = ranks.exclusiveScan("images before", Tensor.wrap(new long[] {shard.count()}), SUM)
                .getLong(0);
        for (int cluster = 0; cluster < centres.length; cluster++) {
            long image = cluster * imageCount / centres.length - imagesBefore;
            if (image >= 0 && image < shard.count()) {
                shard.copyPixels((int) image, pixels);
                addPixelsTo(cluster);
            }
        }
        moveCentres();
    }

    /** Puts each image in the cluster with the nearest centre, and then moves each centre to its cluster's mean. */
    public void iterate() {
        Arrays.fill(pixelSums, 0);
        Arrays.fill(clusterSizes, 0);
        movedImages[0] = 0;
        inertia[0] = 0;
        for (int image = 0; image < shard.count(); image++) {
            shard.copyPixels(image, pixels);
            int cluster = nearestCluster();
            addPixelsTo(cluster);
            inertia[0] += squaredDistanceTo(centres[cluster]);
            if (cluster != clusterByImage[image]) {
                clusterByImage[image] = cluster;
                movedImages[0]++;
            }
        }
        moveCentres();
    }

    /** Returns how many of all ranks' images changed cluster in the last iteration. */
    public long movedImages() {
        return movedImages[0];
    }

    /** Returns the sum of all images' squared distances to their nearest centres, as the last iteration found them. */
    public double inertia() {
        return inertia[0];
    }

    /** Returns how many of all ranks' images each cluster has. */
    public long[] clusterSizes() {
        return clusterSizes.clone();
    }

    private int nearestCluster() {
        int nearest = 0;
        double least = Double.POSITIVE_INFINITY;
        for (int cluster = 0; cluster < centres.length; cluster++) {
            double squaredDistance = squaredDistanceTo(centres[cluster]);
            if (squaredDistance < least) {
                least = squaredDistance;
                nearest = cluster;
            }
        }
        return nearest;
    }

    private double squaredDistanceTo(double[] centre) {
        double sum = 0;
        for (int i = 0; i < pixels.length; i++) {
            double difference = pixels[i] - centre[i];
            sum += difference * difference;
        }
        return sum;
    }

    private void addPixelsTo(int cluster) {
        clusterSizes[cluster]++;
        for (int i = 0; i < pixels.length; i++) {
            pixelSums[cluster * pixels.length + i] += pixels[i];
        }
    }

    private void moveCentres() {
        ranks.groupedAllreduce("tallies", tallies, SUM);
        for (int cluster = 0; cluster < centres.length; cluster++) {
            if (clusterSizes[cluster] == 0) {
                continue; // It has no mean. Its centre stays, and may win images back.
            }
            for (int i = 0; i < pixels.length; i++) {
                centres[cluster][i] = pixelSums[cluster * pixels.length + i] / clusterSizes[cluster];
            }
        }
    }
}
