package io.github.horovod4j.cli.program;

import io.github.horovod4j.cli.error.CannotRunException;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** Checks a command before any rank starts, so that a typing mistake is one error and not one for each rank. */
public final class Executables {
    private Executables() {}

    /** Looks for {@code command} as a shell does: at its path if it has a slash, else on the {@code PATH}. */
    public static void require(String command) {
        Path file = Path.of(command);
        if (command.contains("/")) {
            requireFile(file);
            if (!Files.isExecutable(file)) {
                throw new CannotRunException(
                        command + " is not executable. Use chmod +x, or put its interpreter before it.");
            }
        } else if (onPath(command).isEmpty()) {
            String remedy = Files.isRegularFile(file)
                    ? "For the file in this folder, write ./" + command + "."
                    : "Give a .java file, a .jar file, a main class with -cp, or a program that is installed.";
            throw new CannotRunException("there is no command \"" + command + "\" on the PATH. " + remedy);
        }
    }

    static void requireFile(Path file) {
        if (!Files.isRegularFile(file)) {
            throw new CannotRunException("there is no file " + file.toAbsolutePath() + ".");
        }
    }

    public static Optional<Path> onPath(String name) {
        return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
                .map(folder -> Path.of(folder).resolve(name).toAbsolutePath())
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst();
    }
}
