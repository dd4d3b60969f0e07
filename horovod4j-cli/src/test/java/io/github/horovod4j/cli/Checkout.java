package io.github.horovod4j.cli;

import io.github.horovod4j.testing.Child;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The checkout under test, and its script. */
final class Checkout {
    static final Path ROOT = Path.of(System.getProperty("tests.checkout"));
    static final Path SCRIPT = ROOT.resolve("scripts/horovod4j");

    private Checkout() {}

    static ProcessBuilder command(String... arguments) {
        List<String> command = new ArrayList<>(List.of(SCRIPT.toString()));
        command.addAll(List.of(arguments));
        return new ProcessBuilder(command);
    }

    static Child start(String... arguments) {
        return Child.start(command(arguments));
    }

    /** Starts a job whose ranks are a shell script. */
    static Child startShellRanks(int size, String script) {
        return start("run", "-np", Integer.toString(size), "bash", "-c", script);
    }
}
