package io.github.horovod4j.examples;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.checkpoint.CheckpointException;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.error.DismissedException;
import io.github.horovod4j.examples.data.DataException;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.neural.ElasticTrainer;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The classifier, on workers that come and go. {@link ElasticTrainer} shows how. */
@Command(
        name = "elastic",
        description = "Trains the classifier on workers that come and go, and resumes from checkpoints.",
        sortOptions = false)
public final class ElasticClassifier extends Example {
    @Mixin
    private final ClassifierOptions options = new ClassifierOptions();

    @Option(names = "--checkpoints", paramLabel = "DIR", description = "A folder to save in and to resume from.")
    private @Nullable Path checkpointFolder;

    private @Nullable Dataset data;

    public static void main(String[] args) {
        System.exit(new ElasticClassifier().commandLine(Horovod::init).execute(args));
    }

    @Override
    void checkOptions(CommandLine command) {
        options.check(command);
    }

    /** Once a new worker has joined, the others wait for it. */
    @Override
    void prepare() throws DataException {
        data = options.readData();
    }

    @Override
    void run(Horovod hvd, PrintWriter out) throws TrainingException {
        Optional<CheckpointFolder> checkpoints =
                Optional.ofNullable(checkpointFolder).map(CheckpointFolder::open);
        try {
            ElasticTrainer trainer = new ElasticTrainer(hvd, requireNonNull(data), options.recipe(), checkpoints);
            double accuracy = trainer.run(out);
            checkpoints.ifPresent(CheckpointFolder::close);
            out.printf(Locale.ROOT, "all ranks hold the same weights (checksum %08x)%n", trainer.weightsChecksum());
            out.printf(Locale.ROOT, "test accuracy: %.4f%n", accuracy);
        } catch (ArithmeticException | CheckpointException | DismissedException | IllegalStateException e) {
            throw new TrainingException(String.valueOf(e.getMessage()));
        }
    }
}
