package io.github.horovod4j.examples.neural;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.data.Digits;
import io.github.horovod4j.training.Adam;
import io.github.horovod4j.training.Compression;
import io.github.horovod4j.training.DistributedOptimizer;
import io.github.horovod4j.training.GradientOptions;
import io.github.horovod4j.training.Replicas;
import io.github.horovod4j.training.ShardSampler;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ModelTest {
    private static final int BATCH = 32;

    @Test
    void learnsTheDigitsFromCompressedGradients() {
        Dataset digits = Digits.split();
        GradientOptions options = GradientOptions.defaults().withCompression(Compression.powerSgd(4));
        InProcessJob.run(2, hvd -> {
            Model model = new Model(digits.training().pixelsPerImage(), BATCH, hvd.rank());
            DistributedOptimizer optimizer = new DistributedOptimizer(hvd, model.parameters(), Adam.of(0.005), options);
            optimizer.broadcast(0);
            ShardSampler sampler = ShardSampler.shuffled(hvd, digits.training().count(), 1);
            for (; sampler.epoch() < 8; sampler.nextEpoch()) {
                while (sampler.remaining() > 0) {
                    int[] batch = sampler.nextBatch(BATCH);
                    optimizer.beginPass(batch.length);
                    model.backpropagate(digits.training(), batch, 1f / batch.length, optimizer::submit);
                    optimizer.step();
                }
            }

            Replicas.check(hvd, model.parameters());
            int[] all = IntStream.range(0, digits.test().count()).toArray();
            assertThat((double) model.countCorrect(digits.test(), all) / all.length)
                    .isGreaterThan(0.9);
        });
    }
}
