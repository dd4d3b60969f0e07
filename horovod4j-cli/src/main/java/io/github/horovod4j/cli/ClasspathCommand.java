package io.github.horovod4j.cli;

import io.github.horovod4j.cli.program.Installation;
import java.io.File;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

/** {@code horovod4j classpath}. */
@Command(name = "classpath", description = "Print the class path of the library and its dependencies.")
final class ClasspathCommand implements Callable<Integer> {
    @Override
    public Integer call() throws IOException {
        System.out.println(String.join(File.pathSeparator, Installation.libraryClassPath()));
        return ExitCode.OK;
    }
}
