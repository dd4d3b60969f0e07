package io.github.horovod4j.spark;

import io.github.horovod4j.spark.example.Distributed;
import io.github.horovod4j.spark.example.Sample;
import java.io.IOException;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** Times the example against {@link TreeAggregate}, for scripts/integration. Exits with 1 if it misses its target. */
public final class SpeedProof {
    private static final int SAMPLES = 20_000;
    private static final int FEATURES = 1_000_000;
    private static final int STEPS = 50;
    private static final int ROUNDS = 3;
    private static final double LARGEST_RATIO = 0.2;
    private static final double LARGEST_DIFFERENCE = 1e-12;

    private record Run(double[] weights, double millisPerStep) {
        static Run of(Supplier<double[]> training) {
            long startNanos = System.nanoTime();
            double[] weights = training.get();
            return new Run(weights, (System.nanoTime() - startNanos) / 1e6 / STEPS);
        }
    }

    public static void main(String[] args) throws IOException {
        double[] ratios = new double[ROUNDS];
        double difference = 0;
        try (JavaSparkContext context = new JavaSparkContext(LocalCluster.ofTwoExecutors())) {
            // Both executors must be there before the data is cached, or one would hold it all.
            HorovodSpark.run(context, 2, hvd -> hvd.rank());
            JavaRDD<Sample> data =
                    Sample.generate(context, SAMPLES, FEATURES, 2).cache();
            Distributed.train(data, FEATURES, STEPS);
            TreeAggregate.train(data, FEATURES, STEPS);
            for (int round = 0; round < ROUNDS; round++) {
                Run theirs = Run.of(() -> TreeAggregate.train(data, FEATURES, STEPS));
                Run ours = Run.of(() -> Distributed.train(data, FEATURES, STEPS));
                ratios[round] = ours.millisPerStep / theirs.millisPerStep;
                difference = Math.max(difference, largestDifference(ours.weights, theirs.weights));
                print(
                        "an iteration: treeAggregate %.1f ms, allreduce %.1f ms",
                        theirs.millisPerStep, ours.millisPerStep);
            }
        }
        Arrays.sort(ratios);
        print("median ratio %.3f, and at most %.1f is wanted", ratios[ROUNDS / 2], LARGEST_RATIO);
        print("the weights differ by up to %.1e, and at most %.0e is wanted", difference, LARGEST_DIFFERENCE);
        System.exit(ratios[ROUNDS / 2] <= LARGEST_RATIO && difference <= LARGEST_DIFFERENCE ? 0 : 1);
    }

    private static double largestDifference(double[] ours, double[] theirs) {
        return IntStream.range(0, FEATURES)
                .mapToDouble(i -> Math.abs(ours[i] - theirs[i]))
                .max()
                .orElseThrow();
    }

    private static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
