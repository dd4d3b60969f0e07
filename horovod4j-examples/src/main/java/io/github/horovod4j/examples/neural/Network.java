package io.github.horovod4j.examples.neural;

import io.github.horovod4j.examples.data.Images;
import java.util.List;

/**
 * A perceptron with one hidden layer of ReLUs and a softmax output. It knows nothing of ranks, and allocates nothing
 * once it is built.
 */
final class Network {
    private final Layer hidden;
    private final Layer output;
    private final List<Layer> layers;

    // A row for each sample of a batch. An error is the derivative of the loss by a layer's output.
    private final float[][] pixels;
    private final float[][] activations;
    private final float[][] hiddenErrors;
    private final float[][] outputErrors;

    private final float[] scores = new float[Images.CLASS_COUNT];

    /** Builds a network with all weights zero, for batches of up to {@code maxSamples}. */
    Network(int pixelCount, int hiddenCount, int maxSamples) {
        hidden = new Layer("hidden", pixelCount, hiddenCount, maxSamples);
        output = new Layer("output", hiddenCount, Images.CLASS_COUNT, maxSamples);
        layers = List.of(hidden, output);
        pixels = new float[maxSamples][pixelCount];
        activations = new float[maxSamples][hiddenCount];
        hiddenErrors = new float[maxSamples][hiddenCount];
        outputErrors = new float[maxSamples][Images.CLASS_COUNT];
    }

    List<Layer> layers() {
        return layers;
    }

    /** Returns the most likely label. */
    int classify(Images images, int image) {
        forward(images, image, 0);
        return bestLabel();
    }

    /**
     * Runs the images {@code order[from]} up to but not including {@code order[to]}, and returns their summed
     * cross-entropy. Each layer is left with the gradient of that sum times {@code scale}.
     */
    double backpropagate(Images images, int[] order, int from, int to, float scale) {
        int sampleCount = to - from;
        double loss = 0;
        for (int sample = 0; sample < sampleCount; sample++) {
            int image = order[from + sample];
            forward(images, image, sample);
            loss += crossEntropy(images.label(image), scale, outputErrors[sample]);
            propagateError(sample);
        }
        output.computeGradient(activations, outputErrors, sampleCount);
        hidden.computeGradient(pixels, hiddenErrors, sampleCount);
        return loss;
    }

    private void forward(Images images, int image, int sample) {
        float[] activation = activations[sample];
        images.copyPixels(image, pixels[sample]);
        hidden.forward(pixels[sample], activation);
        for (int i = 0; i < activation.length; i++) {
            activation[i] = Math.max(0, activation[i]);
        }
        output.forward(activation, scores);
    }

    /** Returns the loss of the current scores, and writes its derivatives times {@code scale} to {@code error}. */
    private double crossEntropy(int label, float scale, float[] error) {
        // Measuring from the best score keeps exp from overflowing.
        float best = scores[bestLabel()];
        float total = 0;
        for (int i = 0; i < scores.length; i++) {
            error[i] = (float) Math.exp(scores[i] - best);
            total += error[i];
        }
        for (int i = 0; i < scores.length; i++) {
            error[i] = scale * (error[i] / total - (i == label ? 1 : 0));
        }
        return Math.log(total) - (scores[label] - best);
    }

    private void propagateError(int sample) {
        float[] activation = activations[sample];
        for (int i = 0; i < activation.length; i++) {
            hiddenErrors[sample][i] = activation[i] > 0 ? output.inputError(i, outputErrors[sample]) : 0;
        }
    }

    private int bestLabel() {
        int best = 0;
        for (int label = 1; label < scores.length; label++) {
            if (scores[label] > scores[best]) {
                best = label;
            }
        }
        return best;
    }
}
