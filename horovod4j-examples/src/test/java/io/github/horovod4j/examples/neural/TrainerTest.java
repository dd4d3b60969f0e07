package io.github.horovod4j.examples.neural;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.data.Digits;
import io.github.horovod4j.examples.data.Images;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TrainerTest {
    private static final Dataset DIGITS = Digits.split();
    private static final Images TRAINING =
            DIGITS.training().select(IntStream.range(0, 129).toArray());

    private record Outcome(float[][] weights, long checksum, double loss, double accuracy) {}

    @ParameterizedTest(name = "{0} ranks, batch {1}: {2}")
    @CsvSource({
        "3, 129, even shares",
        "2, 43, uneven shares",
        "7, 50, uneven shares and a short last batch",
        "2, 64, the last batch leaves a rank with nothing",
        "4, 3, every batch leaves a rank with nothing",
        "4, 2147483647, a batch larger than the data"
    })
    void manyRanksLearnWhatOneDoes(int rankCount, int globalBatch, String situation) {
        Recipe recipe = new Recipe(3, globalBatch, 0.02f, 1);
        Outcome alone = train(1, recipe).get(0);

        List<Outcome> ranks = train(rankCount, recipe);

        Outcome first = ranks.get(0);
        assertThat(ranks).allMatch(rank -> Arrays.deepEquals(rank.weights(), first.weights()));
        for (int layer = 0; layer < alone.weights().length; layer++) {
            assertThat(first.weights()[layer]).containsExactly(alone.weights()[layer], within(1e-5f));
        }
        assertThat(first.loss()).isCloseTo(alone.loss(), within(1e-5));
        assertThat(first.accuracy()).isEqualTo(alone.accuracy());
    }

    @Test
    void theSeedDecidesTheWeights() {
        assertThat(checksumWithSeed(1)).isEqualTo(checksumWithSeed(1)).isNotEqualTo(checksumWithSeed(2));
    }

    private static long checksumWithSeed(long seed) {
        return train(1, new Recipe(1, 32, 0.1f, seed)).get(0).checksum();
    }

    private static List<Outcome> train(int rankCount, Recipe recipe) {
        return InProcessJob.call(rankCount, hvd -> {
            Trainer trainer = new Trainer(hvd, TRAINING, recipe);
            double loss = Double.NaN;
            for (int epoch = 0; epoch < recipe.epochs(); epoch++) {
                loss = trainer.trainEpoch();
            }
            float[][] weights =
                    trainer.network().layers().stream().map(Layer::copyWeights).toArray(float[][]::new);
            return new Outcome(weights, trainer.weightsChecksum(), loss, trainer.accuracy(DIGITS.test()));
        });
    }
}
