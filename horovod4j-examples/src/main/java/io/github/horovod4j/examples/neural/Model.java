package io.github.horovod4j.examples.neural;

import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.tensor.Tensor;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;

/** The classifier's network as named tensors, which is how optimizers and checkpoints take a model. */
public final class Model {
    private final Network network;
    private final List<Part> parts;

    /** A layer keeps an array for each row, so its weights lie here once more, end to end. */
    private static final class Part {
        final Layer layer;
        final float[] weights;

        Part(Layer layer) {
            this.layer = layer;
            weights = layer.copyWeights();
        }

        Tensor asMatrix(float[] values) {
            return Tensor.wrap(values, values.length / layer.outputCount(), layer.outputCount());
        }
    }

    /** Builds a network with random weights, for batches of up to {@code maxSamples}. */
    public Model(int pixelCount, int maxSamples, long seed) {
        network = new Network(pixelCount, Trainer.HIDDEN_UNITS, maxSamples);
        Random random = new Random(seed);
        network.layers().forEach(layer -> layer.randomize(random));
        parts = network.layers().stream().map(Part::new).toList();
    }

    /** Returns each layer's weights by its name. Writing them changes the model. */
    public Map<String, Tensor> parameters() {
        Map<String, Tensor> parameters = new LinkedHashMap<>();
        parts.forEach(part -> parameters.put(part.layer.name(), part.asMatrix(part.weights)));
        return Collections.unmodifiableMap(parameters);
    }

    /** Returns a batch's summed loss, and gives {@code onGradient} the gradients of that sum times {@code scale}. */
    public double backpropagate(Images images, int[] batch, float scale, BiConsumer<String, Tensor> onGradient) {
        loadWeights();
        double loss = network.backpropagate(images, batch, 0, batch.length, scale);
        parts.forEach(part -> onGradient.accept(part.layer.name(), part.asMatrix(part.layer.gradient())));
        return loss;
    }

    /** Returns how many of the chosen images are classified correctly. */
    public int countCorrect(Images images, int[] chosen) {
        loadWeights();
        int correct = 0;
        for (int image : chosen) {
            correct += network.classify(images, image) == images.label(image) ? 1 : 0;
        }
        return correct;
    }

    private void loadWeights() {
        parts.forEach(part -> part.layer.setWeights(part.weights));
    }
}
