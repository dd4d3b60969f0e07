package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When the script builds. It runs in a checkout of its own, where "mvn" copies the real build's result. */
class ScriptIT {
    private static final String MAVEN = """
            echo building | tee -a builds.log
            mkdir -p horovod4j-cli/target/dist
            [[ ! -e broken ]] && cp -R "$REAL_DIST"/* horovod4j-cli/target/dist
            """;

    private Path checkout;
    private Path bin;
    private Path source;

    @BeforeEach
    void makeCheckout(@TempDir Path folder) throws IOException {
        checkout = folder.resolve("a checkout");
        bin = Files.createDirectory(folder.resolve("bin"));
        Path script = Files.createDirectories(checkout.resolve("scripts")).resolve("horovod4j");
        Files.copy(Checkout.SCRIPT, script);
        Files.createSymbolicLink(bin.resolve("horovod4j"), bin.relativize(script));
        source = Files.createFile(Files.createDirectories(checkout.resolve("horovod4j-core/src/main"))
                .resolve("A.java"));
        for (String tool : "bash cp dirname find flock mkdir readlink rm tee touch".split(" ")) {
            Files.createSymbolicLink(bin.resolve(tool), Needs.program(tool));
        }
        Files.writeString(bin.resolve("mvn"), "#!/usr/bin/env bash\n" + MAVEN);
        Files.setPosixFilePermissions(bin.resolve("mvn"), PosixFilePermissions.fromString("rwx------"));
    }

    /** JUnit would warn of each link that leads out of its temporary folder. */
    @AfterEach
    void deleteLinks() throws IOException {
        try (Stream<Path> links = Files.list(bin)) {
            for (Path link : links.toList()) {
                Files.delete(link);
            }
        }
    }

    private Child start(String javaHome) {
        return Child.start(
                List.of(bin.resolve("horovod4j").toString(), "--version"),
                Map.of(
                        "PATH",
                        bin.toString(),
                        "JAVA_HOME",
                        javaHome,
                        "HOROVOD4J_NO_BUILD",
                        "",
                        "REAL_DIST",
                        Checkout.ROOT + "/horovod4j-cli/target/dist"));
    }

    private Child start() {
        return start(System.getProperty("java.home"));
    }

    private int buildsAfterARun() throws Exception {
        try (Child command = start().awaitSuccess()) {
            assertThat(command.out()).matches("horovod4j \\d\\S+\n");
        }
        return Files.readAllLines(checkout.resolve("builds.log")).size();
    }

    /** Moves every file's time back, so that the next change is newer on any file system. */
    private void ageEverything() throws IOException {
        try (Stream<Path> files = Files.walk(checkout)) {
            for (Path file : files.toList()) {
                Files.setLastModifiedTime(file, FileTime.from(Instant.EPOCH));
            }
        }
    }

    @Test
    void buildsOnceForCommandsThatStartTogetherAndAgainOnlyAfterAChange() throws Exception {
        try (Child first = start();
                Child second = start()) {
            first.awaitSuccess();
            second.awaitSuccess();
            assertThat(first.err() + second.err()).containsOnlyOnce("building\n");
        }
        assertThat(buildsAfterARun()).isEqualTo(1);

        ageEverything();
        Files.writeString(source, "class A {}");
        assertThat(buildsAfterARun()).isEqualTo(2);

        ageEverything();
        Files.delete(source);
        assertThat(buildsAfterARun()).isEqualTo(3);
    }

    @Test
    void neverRunsWhatAFailedBuildLeft() throws Exception {
        Files.createFile(checkout.resolve("broken"));
        assertFails(start(), "the build failed");
        Files.delete(checkout.resolve("broken"));
        assertThat(buildsAfterARun()).isEqualTo(2);
    }

    @Test
    void saysWhatIsNotInstalled() throws Exception {
        assertFails(start(""), "java is not on the PATH");
        assertFails(start(checkout.toString()), "has no bin/java");
        Files.delete(bin.resolve("mvn"));
        assertFails(start(), "mvn is not on the PATH");
    }

    private static void assertFails(Child command, String message) throws Exception {
        try (command) {
            assertThat(command.awaitExit()).isEqualTo(1);
            assertThat(command.out()).isEmpty();
            assertThat(command.err()).contains(message);
        }
    }
}
