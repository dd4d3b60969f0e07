package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.testing.Child;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A command whose output cannot be written does not succeed. */
class OutputIT {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"--version", "settings", "run --dry-run -np 1 true", "run -np 2 echo lost"})
    void aFullStandardOutputIsReportedOnce(String arguments) throws Exception {
        try (Child command = shell("\"$0\" " + arguments + " >/dev/full")) {
            assertThat(command.awaitExit()).isOne();
            assertThat(command.err()).containsOnlyOnce("horovod4j: cannot write to standard output: ");
        }
    }

    @Test
    void aFullStandardErrorFailsTheCommand() throws Exception {
        try (Child command = shell("\"$0\" run -np 1 sh -c 'echo lost >&2' 2>/dev/full")) {
            assertThat(command.awaitExit()).isOne();
        }
    }

    @Test
    void aFullOutputFileLetsTheJobFinishAndThenFailsTheCommand() throws Exception {
        Files.createSymbolicLink(
                Files.createDirectories(folder.resolve("logs/rank.0")).resolve("stdout"), Path.of("/dev/full"));
        try (Child command = shell("\"$0\" run -np 1 --output-filename logs seq 100000")) {
            assertThat(command.awaitExit()).isOne();
            assertThat(command.out()).endsWith(":100000\n");
            assertThat(command.err()).containsOnlyOnce("cannot write to logs/rank.0/stdout: ");
        }
    }

    @Test
    void aReaderThatHasGoneIsNoNews() throws Exception {
        // The command starts only once the pipe has no reader.
        String line = "(while (echo); do :; done 2>/dev/null; \"$0\" settings) | true; exit ${PIPESTATUS[0]}";
        try (Child command = shell(line)) {
            assertThat(command.awaitExit()).isEqualTo(141);
            assertThat(command.err()).doesNotContain("cannot write");
        }
    }

    private Child shell(String line) {
        return Child.start(
                new ProcessBuilder("bash", "-c", line, Checkout.SCRIPT.toString()).directory(folder.toFile()));
    }
}
