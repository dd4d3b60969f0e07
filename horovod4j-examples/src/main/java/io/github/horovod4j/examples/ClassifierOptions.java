package io.github.horovod4j.examples;

import io.github.horovod4j.examples.data.DataException;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.data.Digits;
import io.github.horovod4j.examples.data.IdxFolder;
import io.github.horovod4j.examples.neural.Recipe;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** What the classifier learns from, and how. */
final class ClassifierOptions {
    private static final int DIGITS_EPOCHS = 40;
    private static final int IDX_EPOCHS = 10;

    @Option(
            names = "--data",
            paramLabel = "DIR",
            description = "A folder with the IDX files of MNIST or Fashion-MNIST. Default: the bundled digits.")
    private @Nullable Path dataFolder;

    @Option(
            names = "--epochs",
            paramLabel = "N",
            description = "Passes over the training images. Default: " + DIGITS_EPOCHS + ", or " + IDX_EPOCHS
                    + " with --data.")
    private @Nullable Integer epochs;

    @Option(
            names = "--batch",
            paramLabel = "N",
            defaultValue = "128",
            description = "Images in a step, over all ranks together. Default: ${DEFAULT-VALUE}.")
    private int globalBatch;

    @Option(
            names = "--learning-rate",
            paramLabel = "RATE",
            defaultValue = "0.1",
            description = "The rate of the first step, which then falls to zero. Default: ${DEFAULT-VALUE}.")
    private float learningRate;

    @Option(
            names = "--seed",
            paramLabel = "N",
            defaultValue = "1",
            description = "Decides the first weights and the order of the images. Default: ${DEFAULT-VALUE}.")
    private long seed;

    Dataset readData() throws DataException {
        return dataFolder == null ? Digits.split() : IdxFolder.read(dataFolder);
    }

    Recipe recipe() {
        int defaultEpochs = dataFolder == null ? DIGITS_EPOCHS : IDX_EPOCHS;
        return new Recipe(epochs == null ? defaultEpochs : epochs, globalBatch, learningRate, seed);
    }

    /** Refuses a value that makes no sense as a usage error of {@code command}. */
    void check(CommandLine command) {
        Recipe recipe = recipe();
        requirePositive(command, "--epochs", recipe.epochs());
        requirePositive(command, "--batch", recipe.globalBatch());
        requirePositive(command, "--learning-rate", recipe.learningRate());
    }

    private static void requirePositive(CommandLine command, String option, Number value) {
        if (value.doubleValue() <= 0 || !Double.isFinite(value.doubleValue())) {
            throw new ParameterException(command, option + " must be a positive number, not " + value);
        }
    }
}
