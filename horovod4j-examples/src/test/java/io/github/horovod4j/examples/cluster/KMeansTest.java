package io.github.horovod4j.examples.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.examples.data.Digits;
import io.github.horovod4j.examples.data.Images;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class KMeansTest {
    private static final Images DIGITS = Digits.all();

    @Test
    void inertiaFallsInEveryIteration() {
        assertThat(inertias(10, 0, 100, DIGITS.count()))
                .hasSizeGreaterThan(5)
                .doesNotHaveDuplicates()
                .isSortedAccordingTo(Comparator.reverseOrder());
    }

    @Test
    void emptyAndUnevenShardsTakeTheStepsOfOneRank() {
        assertThat(inertias(10, 0, 0, 1, 1500, 1500, DIGITS.count()))
                .zipSatisfy(
                        inertias(10, 0, DIGITS.count()),
                        (many, one) -> assertThat(many).isCloseTo(one, within(1e-8)));
    }

    @Test
    void oneClusterEndsWithTheSquaredDeviationsFromTheMean() {
        float[] pixels = new float[DIGITS.pixelsPerImage()];
        double[] sums = new double[pixels.length];
        double squaredDeviations = 0;
        for (int image = 0; image < DIGITS.count(); image++) {
            DIGITS.copyPixels(image, pixels);
            for (int i = 0; i < pixels.length; i++) {
                sums[i] += pixels[i];
                squaredDeviations += pixels[i] * pixels[i];
            }
        }
        for (double sum : sums) {
            squaredDeviations -= sum * sum / DIGITS.count();
        }

        assertThat(inertias(1, 0, 7, DIGITS.count()).get(1)).isCloseTo(squaredDeviations, within(1e-8));
    }

    @Test
    void aClusterThatLosesAllItsImagesCanWinSomeBack() {
        // Both first centres are image 0, and the tie gives every image to the first.
        Images twins = DIGITS.select(0, 1, 0, 1);
        InProcessJob.run(1, hvd -> {
            KMeans kmeans = new KMeans(hvd, twins, 2);
            kmeans.iterate();
            assertThat(kmeans.clusterSizes()).containsExactly(4, 0);
            kmeans.iterate();
            assertThat(kmeans.clusterSizes()).containsExactly(2, 2);
        });
    }

    /** Returns the inertia of each iteration. Rank r holds the digits from {@code cuts[r]} to {@code cuts[r + 1]}. */
    private static List<Double> inertias(int clusterCount, int... cuts) {
        List<List<Double>> byRank = InProcessJob.call(cuts.length - 1, hvd -> {
            Images shard = DIGITS.select(
                    IntStream.range(cuts[hvd.rank()], cuts[hvd.rank() + 1]).toArray());
            KMeans kmeans = new KMeans(hvd, shard, clusterCount);
            List<Double> inertias = new ArrayList<>();
            do {
                kmeans.iterate();
                inertias.add(kmeans.inertia());
            } while (kmeans.movedImages() > 0);
            return inertias;
        });
        assertThat(byRank).containsOnly(byRank.get(0));
        return byRank.get(0);
    }
}
