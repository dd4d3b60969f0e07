package io.github.horovod4j.training;

import io.github.horovod4j.tensor.Tensor;
import java.util.Map;
import java.util.stream.IntStream;

/** Learns a fixed square matrix from its products with random vectors. */
final class Regression {
    static final int SAMPLE_COUNT = 96;

    private static final int WIDTH = 12;
    private static final float[] TRUTH = Models.gaussian(1, WIDTH, WIDTH).toFloatArray();
    private static final float[] INPUTS =
            Models.gaussian(2, SAMPLE_COUNT, WIDTH).toFloatArray();

    private final float[] weights = new float[WIDTH * WIDTH];

    float[] weights() {
        return weights;
    }

    Map<String, Tensor> parameters() {
        return Map.of("w", Tensor.wrap(weights, WIDTH, WIDTH));
    }

    /** Returns the greatest error of any weight. */
    double error() {
        return IntStream.range(0, weights.length)
                .mapToDouble(i -> Math.abs(weights[i] - TRUTH[i]))
                .max()
                .orElseThrow();
    }

    void step(DistributedOptimizer optimizer, ShardSampler sampler, int globalBatch) {
        if (sampler.remaining() == 0) {
            sampler.nextEpoch();
        }
        int[] batch = sampler.nextShare(globalBatch);
        float[] gradient = new float[weights.length];
        for (int sample : batch) {
            for (int row = 0; row < weights.length; row += WIDTH) {
                float error = 0;
                for (int i = 0; i < WIDTH; i++) {
                    error += (weights[row + i] - TRUTH[row + i]) * INPUTS[sample * WIDTH + i];
                }
                for (int i = 0; i < WIDTH; i++) {
                    gradient[row + i] += error * INPUTS[sample * WIDTH + i] / batch.length;
                }
            }
        }
        optimizer.beginPass(batch.length);
        optimizer.submit("w", Tensor.wrap(gradient, WIDTH, WIDTH));
        optimizer.step();
    }
}
