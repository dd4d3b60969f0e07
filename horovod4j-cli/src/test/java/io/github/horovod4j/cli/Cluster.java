package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs shell scripts on the first host of a new {@code scripts/test-cluster}. */
final class Cluster {
    /** A script starts the launcher by its name, and has two helpers for what happens in the background. */
    private static final String PRELUDE = """
            set -eu
            export PATH=$CHECKOUT/scripts:$PATH HOROVOD_GLOO_TIMEOUT_SECONDS=120
            await() { until eval "$1"; do sleep 0.05; done; }
            count() { pgrep -cf "$1" || true; }
            """;

    private final Path folder;
    private final List<String> flags;

    Cluster(Path folder, String... flags) {
        this.folder = folder;
        this.flags = List.of(flags);
        Needs.that(System.getProperty("user.name").equals("root"), "root");
        Needs.that(Files.exists(Path.of("/usr/sbin/sshd")), "sshd");
    }

    /** What a script printed, and its exit code. */
    record Result(int exitCode, String out, String err) {}

    Result run(String script) throws IOException, InterruptedException {
        // In a file, the script's own text is on no command line.
        Path file = Files.writeString(folder.resolve("script.sh"), PRELUDE + script);
        List<String> command = new ArrayList<>(
                List.of(Checkout.ROOT.resolve("scripts/test-cluster").toString()));
        command.addAll(flags);
        command.addAll(List.of("bash", file.toString()));
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
        builder.environment().put("CHECKOUT", Checkout.ROOT.toString());
        try (Child cluster = Child.start(builder)) {
            return new Result(cluster.awaitExit(), cluster.out(), cluster.err());
        }
    }

    Result succeed(String script) throws IOException, InterruptedException {
        Result result = run(script);
        assertThat(result.exitCode()).as(result::toString).isZero();
        return result;
    }

    /** Checks the end of the classifier's output. */
    static void assertTrained(Result result) {
        assertThat(result.out()).as(result::toString).contains("4 ranks", "all ranks hold the same weights");
        assertThat(Double.parseDouble(result.out().replaceAll("(?s).*test accuracy: (\\S+).*", "$1")))
                .isGreaterThan(0.9);
    }
}
