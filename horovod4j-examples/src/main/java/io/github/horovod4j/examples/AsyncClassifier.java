package io.github.horovod4j.examples;

import static java.util.Locale.ROOT;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.examples.data.DataException;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.neural.AsyncTrainer;
import io.github.horovod4j.examples.neural.Recipe;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.Mode;
import io.github.horovod4j.kvstore.StoreOptions;
import io.github.horovod4j.tensor.Tensor;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.stream.LongStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Trains the classifier's network through the parameter store. {@link AsyncTrainer} shows how. */
@Command(
        name = "async",
        description = "Trains the classifier asynchronously, through the parameter store.",
        sortOptions = false)
public final class AsyncClassifier extends Example {
    @Mixin
    private final ClassifierOptions options = new ClassifierOptions();

    public static void main(String[] args) {
        System.exit(new AsyncClassifier().commandLine(Horovod::init).execute(args));
    }

    @Override
    void checkOptions(CommandLine command) {
        options.check(command);
    }

    @Override
    void run(Horovod hvd, PrintWriter out) throws DataException, TrainingException {
        Dataset data = options.readData();
        Recipe recipe = options.recipe();
        out.printf(
                ROOT,
                "training asynchronously on %,d images for %d epochs; %,d images held out%n",
                data.training().count(),
                recipe.epochs(),
                data.test().count());
        try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
            AsyncTrainer trainer = new AsyncTrainer(store, hvd.size(), data.training(), recipe);
            long startNanos = System.nanoTime();
            Tensor own = Tensor.wrap(new long[] {trainer.train()});
            long[] imagesByRank = hvd.allgather("images", own).toLongArray();
            double seconds = (System.nanoTime() - startNanos) / 1e9;

            long imageCount = LongStream.of(imagesByRank).sum();
            if (imageCount < (long) data.training().count() * recipe.epochs()) {
                throw new TrainingException("Training diverged. Lower --learning-rate.");
            }
            out.printf(ROOT, "images by rank: %s%n", Arrays.toString(imagesByRank));
            out.printf(ROOT, "trained in %.2f s at %,.0f images/s%n", seconds, imageCount / seconds);
            out.printf(ROOT, "test accuracy: %.4f%n", trainer.accuracy(data.test()));
        }
    }
}
