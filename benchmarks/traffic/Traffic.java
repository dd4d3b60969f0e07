import io.github.horovod4j.Horovod;
import io.github.horovod4j.examples.data.DataException;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.data.IdxFolder;
import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.examples.neural.Model;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.training.Compression;
import io.github.horovod4j.training.DistributedOptimizer;
import io.github.horovod4j.training.GradientOptions;
import io.github.horovod4j.training.Replicas;
import io.github.horovod4j.training.Sgd;
import io.github.horovod4j.training.ShardSampler;
import java.nio.file.Path;

/** One rank of scripts/benchmark-traffic. Its arguments are the data's folder, the epochs, and the way. */
class Traffic {
    private static final int GLOBAL_BATCH = 256;
    private static final Sgd RULE = Sgd.of(0.1).withMomentum(0.9).withWeightDecay(1e-4);
    private static final long SEED = 1;

    public static void main(String[] args) throws DataException {
        GradientOptions options = optionsOf(args[2].split(":"));
        Dataset data = IdxFolder.read(Path.of(args[0]));
        try (Horovod hvd = Horovod.init()) {
            Model model = new Model(data.training().pixelsPerImage(), GLOBAL_BATCH, SEED);
            long startNanos = System.nanoTime();
            train(hvd, model, data.training(), Integer.parseInt(args[1]), options);
            double seconds = (System.nanoTime() - startNanos) / 1e9;

            Replicas.check(hvd, model.parameters());
            int count = data.test().count();
            int correct = model.countCorrect(data.test(), ShardSampler.inOrder(hvd, count).nextShare(count));
            System.out.println("result " + seconds + " " + (double) hvd.allreduce(correct, ReduceOp.SUM) / count);
        }
    }

    private static void train(Horovod hvd, Model model, Images images, int epochs, GradientOptions options) {
        DistributedOptimizer optimizer = new DistributedOptimizer(hvd, model.parameters(), RULE, options);
        ShardSampler sampler = ShardSampler.shuffled(hvd, images.count(), SEED);
        for (; sampler.epoch() < epochs; sampler.nextEpoch()) {
            while (sampler.remaining() > 0) {
                optimizer.setLearningRate(RULE.learningRate() * (1 - sampler.progress() / epochs));
                int[] share = sampler.nextShare(GLOBAL_BATCH);
                optimizer.beginPass(share.length);
                model.backpropagate(images, share, 1f / share.length, optimizer::submit);
                optimizer.step();
            }
        }
        optimizer.endLocalSteps();
    }

    private static GradientOptions optionsOf(String[] way) {
        GradientOptions options = GradientOptions.defaults();
        return switch (way[0] + (way.length > 1 ? ":N" : "")) {
            case "none" -> options;
            case "float16" -> options.withCompression(Compression.float16());
            case "bfloat16" -> options.withCompression(Compression.bfloat16());
            case "topK:N" -> options.withCompression(Compression.topK(Double.parseDouble(way[1])));
            case "powerSgd:N" -> options.withCompression(Compression.powerSgd(Integer.parseInt(way[1])));
            case "localSteps:N" -> options.withLocalSteps(Integer.parseInt(way[1]));
            default -> throw new IllegalArgumentException("There is no way " + String.join(":", way) + ". See --help.");
        };
    }
}
