package io.github.horovod4j.cli;

import io.github.horovod4j.cli.program.Jvm;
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

    Jvm forRanksOnThisHost(int rankCount) {
        return new Jvm(Jvm.Host.current(), rankCount, options, classPath);
    }
}
