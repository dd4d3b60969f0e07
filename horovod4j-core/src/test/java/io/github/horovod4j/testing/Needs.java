package io.github.horovod4j.testing;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** Skips a test for want of something that is not installed, or fails it where skips are forbidden. */
public final class Needs {
    private Needs() {}

    public static void that(boolean present, String what) {
        if (!present && Boolean.getBoolean("tests.forbidSkips")) {
            throw new AssertionError("This test needs " + what + ", and skips are forbidden.");
        }
        Assumptions.assumeTrue(present, "needs " + what);
    }

    /** Returns where a program is on the path. */
    public static Path program(String name) {
        Optional<Path> found = Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(folder -> Path.of(folder, name))
                .filter(Files::isExecutable)
                .findFirst();
        that(found.isPresent(), name);
        return found.orElseThrow();
    }
}
