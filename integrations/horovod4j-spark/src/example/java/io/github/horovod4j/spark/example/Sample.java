package io.github.horovod4j.spark.example;

import java.io.Serializable;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** A made-up sample for logistic regression: the indices of its features that are 1, and a label of 0 or 1. */
public record Sample(int[] features, int label) implements Serializable {
    private static final int FEATURES_PER_SAMPLE = 21;

    /** Makes samples whose label says whether most of their features are odd. Low features are the commonest. */
    public static JavaRDD<Sample> generate(JavaSparkContext context, int count, int featureCount, int partitions) {
        return context.parallelize(IntStream.range(0, count).boxed().toList(), partitions)
                .map(seed -> draw(new SplittableRandom(seed), featureCount));
    }

    private static Sample draw(SplittableRandom random, int featureCount) {
        int[] features = random.doubles(FEATURES_PER_SAMPLE)
                .mapToInt(uniform -> (int) Math.pow(featureCount, uniform))
                .toArray();
        int odd = IntStream.of(features).map(feature -> feature % 2).sum();
        return new Sample(features, 2 * odd > FEATURES_PER_SAMPLE ? 1 : 0);
    }

    /** Returns the model's probability that the label is 1. */
    public double predict(double[] weights) {
        double margin = 0;
        for (int feature : features) {
            margin += weights[feature];
        }
        return 1 / (1 + Math.exp(-margin));
    }

    /** Adds the gradient of this sample's loss to {@code sum}, and returns that. */
    public double[] addGradient(double[] weights, double[] sum) {
        double error = predict(weights) - label;
        for (int feature : features) {
            sum[feature] += error;
        }
        return sum;
    }
}
