package io.github.horovod4j.examples;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.examples.data.DataException;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.neural.Recipe;
import io.github.horovod4j.examples.neural.Trainer;
import io.github.horovod4j.tensor.ReduceOp;
import java.io.PrintWriter;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Trains a small neural network on all ranks, and tests it on held-out images. {@link Trainer} shows how. */
@Command(
        name = "classifier",
        description = "Trains a small neural network on all ranks, and tests it on held-out images.",
        sortOptions = false)
public final class Classifier extends Example {
    @Mixin
    private final ClassifierOptions options = new ClassifierOptions();

    public static void main(String[] args) {
        System.exit(new Classifier().commandLine(Horovod::init).execute(args));
    }

    @Override
    void checkOptions(CommandLine command) {
        options.check(command);
    }

    @Override
    void run(Horovod hvd, PrintWriter out) throws DataException, TrainingException {
        train(hvd, out, readData(hvd), options.recipe());
    }

    private Dataset readData(Horovod hvd) throws DataException, TrainingException {
        Dataset data;
        try {
            data = options.readData();
        } catch (DataException e) {
            hvd.abort(e); // The file may be bad on this host alone, and then the other ranks need to hear why.
            throw e;
        }
        requireSame(hvd, data.checksum(), "data", "Put the same four files in the --data folder of every host.");
        return data;
    }

    private static void train(Horovod hvd, PrintWriter out, Dataset data, Recipe recipe) throws TrainingException {
        Progress progress = new Progress(hvd, out, data, recipe);
        Trainer trainer = new Trainer(hvd, data.training(), recipe);
        progress.start();
        for (int epoch = 1; epoch <= recipe.epochs(); epoch++) {
            double loss = trainer.trainEpoch();
            if (!Double.isFinite(loss)) {
                throw new TrainingException("Training diverged in epoch " + epoch + ". Lower --learning-rate.");
            }
            progress.epochEnded(epoch, loss);
        }
        long checksum = trainer.weightsChecksum();
        requireSame(hvd, checksum, "weights", "Give every rank the same options.");
        progress.finish(checksum, trainer.accuracy(data.test()));
    }

    private static void requireSame(Horovod hvd, long checksum, String what, String remedy) throws TrainingException {
        boolean differs = checksum != hvd.broadcast(checksum, 0);
        long firstToDiffer = hvd.allreduce(differs ? hvd.rank() : Long.MAX_VALUE, ReduceOp.MIN);
        if (firstToDiffer != Long.MAX_VALUE) {
            throw new TrainingException("rank " + firstToDiffer + " has other " + what + " than rank 0. " + remedy);
        }
    }
}
