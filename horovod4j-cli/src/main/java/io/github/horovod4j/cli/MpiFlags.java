package io.github.horovod4j.cli;

import io.github.horovod4j.cli.mpi.MpiArguments;
import java.util.ArrayList;
import java.util.List;
import java.util.Stack;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** The flags that are handed on to mpirun. */
final class MpiFlags {
    @Option(
            names = "--mpi-args",
            paramLabel = "ARGUMENTS",
            parameterConsumer = AnyWord.class,
            description = "More for mpirun. They beat ours.")
    List<String> mpiArguments = new ArrayList<>();

    @Option(
            names = "--binding-args",
            paramLabel = "ARGUMENTS",
            parameterConsumer = AnyWord.class,
            description = "How mpirun binds ranks to cores.")
    List<String> bindingArguments = new ArrayList<>();

    boolean areGiven() {
        return !mpiArguments.isEmpty() || !bindingArguments.isEmpty();
    }

    MpiArguments arguments() {
        return MpiArguments.parse(mpiArguments, bindingArguments);
    }

    /** Adds the next argument to a list, even if it looks like a flag of ours. */
    static final class AnyWord implements IParameterConsumer {
        @Override
        public void consumeParameters(Stack<String> remaining, ArgSpec target, CommandSpec command) {
            if (remaining.isEmpty()) {
                throw new ParameterException(
                        command.commandLine(), ((OptionSpec) target).longestName() + " needs a value.");
            }
            target.<List<String>>getValue().add(remaining.pop());
        }
    }
}
