package io.github.horovod4j.examples;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.examples.data.DataException;
import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.neural.Recipe;
import io.github.horovod4j.examples.neural.Trainer;
import io.github.horovod4j.tensor.ReduceOp;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** Trains a small neural network on all ranks, and tests it on held-out images. {@link Trainer} shows how. */
@Command(
        name = "classifier",
        description = "Trains a small neural network on all ranks, and tests it on held-out images.",
        sortOptions = false)
public final class Classifier implements Callable<Integer> {
    private final Supplier<Horovod> job;

    @Mixin
    private final ClassifierOptions options = new ClassifierOptions();

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Shows this help.")
    boolean help;

    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it
    private CommandSpec command;

    private Classifier(Supplier<Horovod> job) {
        this.job = job;
    }

    public static void main(String[] args) {
        System.exit(commandLine(Horovod::init).execute(args));
    }

    /** Returns the command, which joins {@code job} once its options have proved good. */
    static CommandLine commandLine(Supplier<Horovod> job) {
        return new CommandLine(new Classifier(job)).setParameterExceptionHandler(Classifier::reportUsageError);
    }

    @Override
    public Integer call() {
        Recipe recipe = options.recipe(command);
        PrintWriter err = command.commandLine().getErr();
        try (Horovod hvd = job.get()) {
            try {
                train(hvd, readData(hvd), recipe);
                return ExitCode.OK;
            } catch (DataException | TrainingException | HorovodException e) {
                err.println("classifier on rank " + hvd.rank() + ": " + e.getMessage());
                return ExitCode.SOFTWARE;
            }
        }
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

    private void train(Horovod hvd, Dataset data, Recipe recipe) throws TrainingException {
        Progress progress = new Progress(hvd, command.commandLine().getOut(), data, recipe);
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

    /** Every rank reports the same mistake, so one line each is enough. */
    private static int reportUsageError(ParameterException mistake, String[] args) {
        mistake.getCommandLine().getErr().println("classifier: " + mistake.getMessage() + ". See --help.");
        return ExitCode.USAGE;
    }
}
