package io.github.horovod4j.cli;

import io.github.horovod4j.cli.launch.LocalJob;
import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.cli.program.BadProgramException;
import io.github.horovod4j.cli.program.Examples;
import io.github.horovod4j.cli.program.Executables;
import io.github.horovod4j.cli.program.JavaProgram;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Stack;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

/** {@code horovod4j run}. */
@Command(
        name = "run",
        description = "Start the ranks of a job on this host.",
        sortOptions = false,
        customSynopsis = {
            "horovod4j run -np N [flags] COMMAND [ARGUMENT...]",
            "       horovod4j run -np N [flags] --example NAME [ARGUMENT...]"
        })
final class RunCommand implements Callable<Integer> {
    @Option(
            names = {"-np", "--num-proc"},
            paramLabel = "N",
            required = true,
            converter = RankCount.class,
            description = "The number of ranks.")
    int rankCount;

    @Mixin
    JvmFlags jvmFlags = new JvmFlags();

    @Option(
            names = "--example",
            paramLabel = "NAME",
            parameterConsumer = RestOfLine.class,
            description = "Run a bundled example. What follows NAME is the example's.")
    List<String> example = new ArrayList<>();

    @Parameters(
            paramLabel = "COMMAND",
            parameterConsumer = RestOfLine.class,
            description = "A .java file, a .jar file or any other command. What follows it is its own.")
    List<String> command = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        return LocalJob.run(rankCommand(), rankCount, Console.taggingAll());
    }

    List<String> rankCommand() throws IOException {
        if (!example.isEmpty()) {
            return javaCommand(Examples.bundled().named(example.get(0)), example);
        }
        if (command.isEmpty()) {
            throw new BadProgramException("nothing to run. Give a .java file, a .jar file or a command, "
                    + "or --example with one of: " + Examples.bundled().names() + ".");
        }
        String program = command.get(0);
        if (JavaProgram.isJavaFile(program)) {
            return javaCommand(JavaProgram.ofFile(program), command);
        }
        if (!jvmFlags.isEmpty()) {
            throw new BadProgramException("--jvm-option and --class-path are for a .java file, a .jar file or an "
                    + "example. Give \"" + program + "\" its options after its name.");
        }
        Executables.require(program);
        return command;
    }

    private List<String> javaCommand(JavaProgram program, List<String> nameAndArguments) {
        return jvmFlags.forRanksOnThisHost(rankCount)
                .command(program, nameAndArguments.subList(1, nameAndArguments.size()));
    }

    /** Takes every remaining argument before the parser can see a flag in it. */
    static final class RestOfLine implements IParameterConsumer {
        @Override
        public void consumeParameters(Stack<String> remaining, ArgSpec target, CommandSpec command) {
            if (remaining.isEmpty()) {
                throw new ParameterException(
                        command.commandLine(),
                        "--example needs one of: " + Examples.bundled().names() + ".");
            }
            List<String> taken = new ArrayList<>();
            while (!remaining.isEmpty()) {
                taken.add(remaining.pop());
            }
            target.setValue(taken);
        }
    }
}
