package io.github.horovod4j.cli;

import io.github.horovod4j.cli.program.JavaProgram;
import io.github.horovod4j.cli.program.Program;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The flags for the JVMs that a subcommand starts. */
final class JvmFlags {
    @Option(
            names = {"-J", "--jvm-option"},
            paramLabel = "OPTION",
            description = "An option for each rank's JVM, such as -J-Xmx4g. Repeatable.")
    List<String> options = new ArrayList<>();

    @Option(
            names = {"-cp", "--class-path"},
            paramLabel = "PATH",
            description = "More class path for each rank's JVM, written as for java. Repeatable.")
    List<String> classPath = new ArrayList<>();

    boolean isEmpty() {
        return options.isEmpty() && classPath.isEmpty();
    }

    Program.Java applyTo(JavaProgram program, List<String> arguments) {
        return new Program.Java(program, options, classPath, arguments);
    }
}
