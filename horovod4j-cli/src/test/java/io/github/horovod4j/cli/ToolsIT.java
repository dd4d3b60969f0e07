package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.SideBySide;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The subcommands other than {@code run}. */
class ToolsIT {
    @Test
    @SideBySide
    void classpathHasTheLibraryAndNotTheCommand() throws Exception {
        try (Child command = Checkout.start("classpath").awaitSuccess()) {
            List<Path> jars =
                    Stream.of(command.out().strip().split(":")).map(Path::of).toList();
            assertThat(jars).allSatisfy(jar -> assertThat(jar).isAbsolute().isRegularFile());
            assertThat(jars)
                    .map(jar -> jar.getFileName().toString().replaceAll("-\\d.*", ""))
                    .doesNotHaveDuplicates()
                    .contains("horovod4j-core", "horovod4j-native", "jna")
                    .doesNotContain("horovod4j-cli", "horovod4j-examples", "picocli", "snakeyaml")
                    .noneMatch(name -> name.startsWith("netty") || name.startsWith("junit"));
        }
    }

    @Test
    @SideBySide
    void settingsListsEveryRowAndHidesTheSecret() throws Exception {
        ProcessBuilder settings = Checkout.command("settings");
        settings.environment().put("HOROVOD_CACHE_CAPACITY", "7");
        settings.environment().put("HOROVOD_SECRET_KEY", "swordfish");
        settings.environment().put("HOROVOD_CYCLE_TIM", "1");
        try (Child command = Child.start(settings).awaitSuccess()) {
            assertThat(SettingTable.all())
                    .allSatisfy(setting -> assertThat(command.out())
                            .contains(setting.name() + " = ")
                            .containsIgnoringWhitespaces(setting.meaning()));
            assertThat(command.out()).contains("HOROVOD_CACHE_CAPACITY = 7  (default: 262144)");
            assertThat(command.err()).contains("Did you mean HOROVOD_CYCLE_TIME?");
            assertThat(command.output()).doesNotContain("swordfish");
        }
    }

    @Test
    @SideBySide
    void doctorReportsOnThisHostAndFailsOnAProblem() throws Exception {
        ProcessBuilder doctor = Checkout.command("doctor");
        doctor.environment().put("HOROVOD_CYCLE_TIME", "soon");
        try (Child command = Child.start(doctor)) {
            assertThat(command.awaitExit()).as(command::output).isEqualTo(1);
            assertThat(command.out())
                    .contains(" Java ", " MPI ", " affinity ", " /dev/shm ")
                    .containsPattern("problem +settings +HOROVOD_CYCLE_TIME is \"soon\"")
                    .endsWith("1 problem.\n");
        }
    }

    @Test
    @SideBySide
    void checkBuildNeedsNoOtherFlag() throws Exception {
        try (Child command = Checkout.start("run", "--check-build").awaitSuccess()) {
            assertThat(command.out()).startsWith("horovod4j 0.").contains("[X] TCP", "] MPI", "horovod4j doctor");
        }
    }

    @Test
    @SideBySide
    void benchPrintsOneRowForEachSize() throws Exception {
        String line = "bench -np 2 -b 4 -e 1M -f 512 --warmup-seconds 0.1 --seconds 0.01";
        try (Child job = Checkout.start(line.split(" ")).awaitSuccess()) {
            assertTable(job.out(), "on the heap: 2 ranks");
        }
    }

    @Test
    @SideBySide
    void benchRunsUnderAnotherLauncher() throws Exception {
        String bench = " bench -b 4 -e 1M -f 512 --warmup-seconds 0 --seconds 0.01 --off-heap --no-shared-memory";
        try (Child job = Checkout.start("run", "-np", "2", "bash", "-c", "\"$0\"" + bench, Checkout.SCRIPT.toString())
                .awaitSuccess()) {
            assertTable(job.out().replace("[0]<stdout>:", ""), "off the heap: 2 ranks");
            assertThat(job.out()).contains("without shared memory");
        }
    }

    private static void assertTable(String table, String title) {
        assertThat(table).contains(title, "busbw(GB/s)").endsWith("# all sums are right\n");
        assertThat(table.lines().filter(line -> !line.startsWith("#")))
                .allMatch(row -> row.matches("( +\\d+){2}( +\\d+\\.\\d+){3} +0"))
                .map(row -> row.strip().split(" ")[0])
                .containsExactly("4", "2048", "1048576");
    }
}
