package io.github.horovod4j.cli;

import io.github.horovod4j.cli.program.BadProgramException;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point, and the way that errors reach the user. */
@Command(
        name = "horovod4j",
        description = "Starts and measures jobs of several ranks.",
        versionProvider = Main.Version.class,
        subcommands = {
            RunCommand.class,
            BenchCommand.class,
            TimelineCommand.class,
            ClasspathCommand.class,
            SettingsCommand.class
        })
public final class Main {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(
            names = {"-v", "--version"},
            versionHelp = true,
            description = "Show the version.")
    boolean version;

    private Main() {}

    public static void main(String[] arguments) {
        System.exit(commandLine().execute(arguments));
    }

    static CommandLine commandLine() {
        return new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setParameterExceptionHandler(Main::reportBadUsage)
                .setExecutionExceptionHandler(Main::reportFailure);
    }

    private static int reportBadUsage(ParameterException error, String[] arguments) {
        CommandLine command = error.getCommandLine();
        PrintWriter err = command.getErr();
        err.println("horovod4j: " + error.getMessage());
        if (command.getParent() == null) {
            command.usage(err);
        } else {
            UnmatchedArgumentException.printSuggestions(error, err);
            err.println("See \"" + command.getCommandSpec().qualifiedName() + " --help\".");
        }
        return ExitCode.USAGE;
    }

    /** Anything but a bad program or a refusal by the system is a bug, and keeps its stack trace. */
    private static int reportFailure(Exception error, CommandLine command, ParseResult parsed) throws Exception {
        if (error instanceof BadProgramException
                || error instanceof IOException
                || error instanceof UncheckedIOException) {
            command.getErr().println("horovod4j: " + error.getMessage());
            return error instanceof BadProgramException ? ExitCode.USAGE : ExitCode.SOFTWARE;
        }
        throw error;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"horovod4j " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}
