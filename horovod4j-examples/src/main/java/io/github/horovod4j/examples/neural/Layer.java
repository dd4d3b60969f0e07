package io.github.horovod4j.examples.neural;

import java.util.Arrays;
import java.util.Random;

/** A fully connected layer: its weights, their gradient, and their descent with momentum. */
final class Layer {
    private static final float MOMENTUM = 0.9f;

    /** Besides regularising, this keeps the velocity of idle weights from fading into slow subnormal numbers. */
    private static final float WEIGHT_DECAY = 1e-4f;

    private final String name;
    private final int inputCount;
    private final int outputCount;

    /** A row for each input, then a row of biases. */
    private final float[][] weights;

    private final float[][] velocity;

    /** The same rows end to end, so that they travel as one tensor. */
    private final float[] gradient;

    private final RowCombiner combiner;
    private final float[] inputBySample;
    private final float[] gradientRow;

    Layer(String name, int inputCount, int outputCount, int maxSamples) {
        this.name = name;
        this.inputCount = inputCount;
        this.outputCount = outputCount;
        weights = new float[inputCount + 1][outputCount];
        velocity = new float[inputCount + 1][outputCount];
        gradient = new float[(inputCount + 1) * outputCount];
        combiner = new RowCombiner(Math.max(inputCount, maxSamples));
        inputBySample = new float[maxSamples];
        gradientRow = new float[outputCount];
    }

    String name() {
        return name;
    }

    int outputCount() {
        return outputCount;
    }

    /** Returns the array that {@link #computeGradient} fills and {@link #descend} follows. */
    float[] gradient() {
        return gradient;
    }

    /** Returns a copy of the weights, laid out as the gradient is. */
    float[] copyWeights() {
        float[] flat = new float[gradient.length];
        for (int row = 0; row < weights.length; row++) {
            System.arraycopy(weights[row], 0, flat, row * outputCount, outputCount);
        }
        return flat;
    }

    void setWeights(float[] flat) {
        for (int row = 0; row < weights.length; row++) {
            System.arraycopy(flat, row * outputCount, weights[row], 0, outputCount);
        }
    }

    /** Draws weights with He's variance, which keeps the scale of a signal through ReLU. Biases stay zero. */
    void randomize(Random random) {
        double deviation = Math.sqrt(2.0 / inputCount);
        for (int row = 0; row < inputCount; row++) {
            for (int i = 0; i < outputCount; i++) {
                weights[row][i] = (float) (deviation * random.nextGaussian());
            }
        }
    }

    void forward(float[] input, float[] output) {
        System.arraycopy(weights[inputCount], 0, output, 0, outputCount);
        combiner.addWeighted(input, weights, inputCount, output);
    }

    /** Returns the derivative of the loss by one input, given its derivatives by the outputs. */
    float inputError(int input, float[] outputError) {
        float[] row = weights[input];
        float error = 0;
        for (int i = 0; i < outputCount; i++) {
            error += row[i] * outputError[i];
        }
        return error;
    }

    /** Sets the gradient to its sum over the samples, which is zero if there are none. */
    void computeGradient(float[][] inputs, float[][] outputErrors, int sampleCount) {
        for (int row = 0; row < inputCount; row++) {
            for (int sample = 0; sample < sampleCount; sample++) {
                inputBySample[sample] = inputs[sample][row];
            }
            computeGradientRow(row, outputErrors, sampleCount);
        }
        Arrays.fill(inputBySample, 1); // a bias is the weight of an input that is always 1
        computeGradientRow(inputCount, outputErrors, sampleCount);
    }

    private void computeGradientRow(int row, float[][] outputErrors, int sampleCount) {
        Arrays.fill(gradientRow, 0);
        combiner.addWeighted(inputBySample, outputErrors, sampleCount, gradientRow);
        System.arraycopy(gradientRow, 0, gradient, row * outputCount, outputCount);
    }

    void descend(float learningRate) {
        for (int row = 0; row < weights.length; row++) {
            // The copy gives all three arrays the same index, so that the loop vectorises.
            System.arraycopy(gradient, row * outputCount, gradientRow, 0, outputCount);
            descend(weights[row], velocity[row], gradientRow, learningRate);
        }
    }

    private static void descend(float[] weights, float[] velocity, float[] gradient, float learningRate) {
        for (int i = 0; i < weights.length; i++) {
            velocity[i] = MOMENTUM * velocity[i] + gradient[i] + WEIGHT_DECAY * weights[i];
        }
        for (int i = 0; i < weights.length; i++) {
            weights[i] -= learningRate * velocity[i];
        }
    }
}
