package io.github.horovod4j.cli;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.program.Examples;
import io.github.horovod4j.cli.program.JavaProgram;
import io.github.horovod4j.cli.program.Program;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Stack;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

/** The end of the command line, which says what each rank runs. */
final class ProgramFlags {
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
            description = "A .java file, a .jar file, a main class with -cp, or any other command. "
                    + "What follows it is its own.")
    List<String> command = new ArrayList<>();

    Program program() throws IOException {
        if (!example.isEmpty()) {
            return jvmFlags.applyTo(Examples.bundled().named(example.get(0)), example.subList(1, example.size()));
        }
        if (command.isEmpty()) {
            throw new CannotRunException("nothing to run. Give a .java file, a .jar file or a command, "
                    + "or --example with one of: " + Examples.bundled().names() + ".");
        }
        String name = command.get(0);
        if (JavaProgram.isJavaFile(name)) {
            return jvmFlags.applyTo(JavaProgram.ofFile(name), command.subList(1, command.size()));
        }
        if (!jvmFlags.classPath.isEmpty() && JavaProgram.isClassName(name)) {
            return jvmFlags.applyTo(JavaProgram.ofClass(name), command.subList(1, command.size()));
        }
        if (!jvmFlags.isEmpty()) {
            throw new CannotRunException("--jvm-option and --class-path are for a .java file, a .jar file, an example, "
                    + "or a main class on that class path. Give \"" + name + "\" its options after its name.");
        }
        return new Program.Plain(command);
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
