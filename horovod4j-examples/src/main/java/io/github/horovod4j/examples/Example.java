package io.github.horovod4j.examples;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.error.DismissedException;
import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.examples.data.DataException;
import java.io.PrintWriter;
import java.util.function.Supplier;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** An example with options. It checks them, joins the job, and reports any failure in one line. */
abstract class Example {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Shows this help.")
    boolean help;

    /** Throws a {@link ParameterException} for a value that makes no sense. */
    abstract void checkOptions(CommandLine command);

    /** Does what is best done before joining the job. */
    void prepare() throws DataException {}

    /** Does one rank's work. Only what rank 0 writes to {@code out} is shown. */
    abstract void run(Horovod hvd, PrintWriter out) throws DataException, TrainingException;

    /** Returns the command, which joins {@code job} once its options have proved good. */
    final CommandLine commandLine(Supplier<Horovod> job) {
        CommandLine command = new CommandLine(this);
        return command.setParameterExceptionHandler(Example::reportUsageError)
                .setExecutionStrategy(
                        parsed -> CommandLine.printHelpIfRequested(parsed) ? ExitCode.OK : execute(command, job));
    }

    static void requireFromOneTo(int limit, CommandLine command, String option, int value) {
        if (value < 1 || value > limit) {
            throw new ParameterException(command, option + " must be from 1 to " + limit + ", not " + value);
        }
    }

    private int execute(CommandLine command, Supplier<Horovod> job) {
        checkOptions(command);
        Horovod hvd;
        try {
            prepare();
            hvd = job.get();
        } catch (DataException | HorovodException | DismissedException | IllegalArgumentException e) {
            command.getErr().println(command.getCommandName() + ": " + e.getMessage());
            return ExitCode.SOFTWARE;
        }
        try (hvd) {
            run(hvd, new PrintWriter(new RankZeroWriter(hvd, command.getOut()), true));
            return ExitCode.OK;
        } catch (DataException | TrainingException | HorovodException e) {
            command.getErr().println(command.getCommandName() + " on rank " + hvd.rank() + ": " + e.getMessage());
            return ExitCode.SOFTWARE;
        }
    }

    /** Every rank reports the same mistake, so one line each is enough. */
    private static int reportUsageError(ParameterException mistake, String[] args) {
        CommandLine command = mistake.getCommandLine();
        command.getErr().println(command.getCommandName() + ": " + mistake.getMessage() + ". See --help.");
        return ExitCode.USAGE;
    }
}
