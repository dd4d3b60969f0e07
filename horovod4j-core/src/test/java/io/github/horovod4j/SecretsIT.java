package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.bootstrap.rendezvous.Endpoint;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.net.Secret;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The secret is in nothing that a process prints, however much it is asked to say and whatever goes wrong. */
class SecretsIT {
    /** Prints all that it can, and writes the secret to the file that it is given. */
    static final class Chatterbox {
        public static void main(String[] arguments) throws IOException {
            Logger root = Logger.getLogger("");
            root.setLevel(Level.ALL);
            root.getHandlers()[0].setLevel(Level.ALL);
            try (Rendezvous rendezvous = Rendezvous.open()) {
                String secret = rendezvous.secret();
                Files.writeString(Path.of(arguments[0]), secret);
                HorovodConfig config = rendezvous.config(1, 2);
                System.out.println(List.of(
                        rendezvous,
                        config,
                        config.toBuilder(),
                        Settings.of(config),
                        new Secret(secret),
                        new Endpoint(List.of("localhost"), 1, secret)));
                Fabric.onThreads(2, rank -> abortedJob(rendezvous.config(rank, 2)))
                        .forEach(Throwable::printStackTrace);
                List.of(
                                Map.of("HOROVOD_SECRET_KEY", secret + "x"),
                                Map.of("HOROVOD_CYCLE_TIME", "soon"),
                                Map.of("HOROVOD_RANK", "2"),
                                Map.of("HOROVOD_SECRET", secret, "HOROVOD_START_TIMEOUT", "0.1"))
                        .forEach(mistake -> catchThrowable(() -> abortedJob(Fabric.with(config, mistake)))
                                .printStackTrace());
            }
        }

        private static Throwable abortedJob(HorovodConfig config) {
            try (Horovod hvd = Horovod.init(Fabric.with(config, Map.of("HOROVOD_TLS", "true")))) {
                System.out.println(hvd);
                if (hvd.rank() == 0) {
                    hvd.abort(new IllegalStateException("enough"));
                }
                return catchThrowable(hvd::barrier);
            }
        }
    }

    @Test
    void nothingPrintsIt(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("secret");
        try (Child child =
                Child.start(Child.java(Chatterbox.class, file.toString()), Map.of("HOROVOD_LOG_LEVEL", "trace"))) {
            assertThat(child.awaitSuccess().output())
                    .contains(
                            "HorovodConfig[",
                            "rank 1 reaches rank 0",
                            "rank 0 aborted the job",
                            "another secret",
                            "HOROVOD_CYCLE_TIME is \"soon\"",
                            "has ranks 0 to 1",
                            "HOROVOD_SECRET, set in code, is not a setting",
                            "HOROVOD_START_TIMEOUT")
                    .doesNotContain(Files.readString(file).substring(0, 16));
        }
    }
}
