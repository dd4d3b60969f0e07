package io.github.horovod4j.spark;

import io.github.horovod4j.spark.example.Sample;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/** The example's regression in Spark's usual way: each step broadcasts the weights and aggregates the gradient. */
final class TreeAggregate {
    private static final double LEARNING_RATE = 1;

    private TreeAggregate() {}

    static double[] train(JavaRDD<Sample> data, int features, int steps) {
        JavaSparkContext context = JavaSparkContext.fromSparkContext(data.context());
        double rate = LEARNING_RATE / data.count();
        double[] weights = new double[features];
        for (int step = 0; step < steps; step++) {
            Broadcast<double[]> current = context.broadcast(weights.clone());
            // An empty array stands for zero, so that no task is sent a full one.
            double[] gradient = data.treeAggregate(
                    new double[0],
                    (sum, sample) -> sample.addGradient(current.value(), sum.length == 0 ? new double[features] : sum),
                    TreeAggregate::add);
            current.destroy();
            for (int i = 0; i < features; i++) {
                weights[i] -= rate * gradient[i];
            }
        }
        return weights;
    }

    private static double[] add(double[] sum, double[] more) {
        if (sum.length == 0) {
            return more;
        }
        for (int i = 0; i < more.length; i++) {
            sum[i] += more[i];
        }
        return sum;
    }
}
