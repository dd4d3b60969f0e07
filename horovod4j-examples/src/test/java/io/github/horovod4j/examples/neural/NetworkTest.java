package io.github.horovod4j.examples.neural;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.examples.data.Digits;
import io.github.horovod4j.examples.data.Images;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class NetworkTest {
    private static final Images IMAGES = Digits.all();
    private static final int[] BATCH = {3, 141, 592, 653, 589, 793, 238};
    private static final float SCALE = 1f / BATCH.length;

    private final Network network = new Network(IMAGES.pixelsPerImage(), 13, BATCH.length);

    @BeforeEach
    void randomizeWeightsAndBiases() {
        Random random = new Random(1);
        for (Layer layer : network.layers()) {
            float[] weights = layer.copyWeights();
            for (int i = 0; i < weights.length; i++) {
                weights[i] = (float) (0.3 * random.nextGaussian());
            }
            layer.setWeights(weights);
        }
    }

    @Test
    void everyDerivativeMatchesAFiniteDifference() {
        float nudge = 1e-3f;
        for (Layer layer : network.layers()) {
            meanLoss();
            float[] gradient = layer.gradient().clone();
            float[] weights = layer.copyWeights();
            for (int i = 0; i < weights.length; i++) {
                double rise = lossWith(layer, weights, i, nudge) - lossWith(layer, weights, i, -nudge);
                assertThat((double) gradient[i])
                        .as("weight %d of the %s layer", i, layer.name())
                        .isCloseTo(rise / (2 * nudge), within(5e-4));
            }
            layer.setWeights(weights);
        }
    }

    @Test
    void anEmptyShareLeavesNothingOfTheLastGradient() {
        meanLoss();

        assertThat(network.backpropagate(IMAGES, BATCH, 2, 2, SCALE)).isZero();

        assertThat(network.layers())
                .allSatisfy(layer -> assertThat(layer.gradient()).containsOnly(0f));
    }

    @Test
    void equalScoresAreAUniformGuessHoweverLarge() {
        Layer output = network.layers().get(1);
        float[] weights = output.copyWeights();
        Arrays.fill(weights, 1000);
        output.setWeights(weights);

        assertThat(meanLoss()).isCloseTo(Math.log(Images.CLASS_COUNT), within(1e-6));
    }

    private double lossWith(Layer layer, float[] weights, int index, float change) {
        float[] changed = weights.clone();
        changed[index] += change;
        layer.setWeights(changed);
        return meanLoss();
    }

    private double meanLoss() {
        return network.backpropagate(IMAGES, BATCH, 0, BATCH.length, SCALE) * SCALE;
    }
}
