package io.github.horovod4j.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.horovod4j.internal.bootstrap.Cores;
import io.github.horovod4j.testing.Needs;
import io.github.horovod4j.testing.SideBySide;
import io.github.horovod4j.testing.manual.Page;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs each command of the manual's {@code sh} blocks that meets no {@link Obstacle}. */
class ManualCommandsIT {
    /** A page cannot have the test start any other program, until someone has judged it to be safe. */
    private static final List<String> PROGRAMS = List.of(
            "horovod4j", "horovod4jrun", "scripts/horovod4j", "scripts/horovod4jrun", "mpirun", "javac", "tar", "cp");

    private static final Pattern TRAINING_JOB = Pattern.compile("-np (\\d+) .*\\b(Train|train\\.jar)\\b");
    private static final Pattern LAST_WORDS = Pattern.compile("rank \\d+ learnt .*");
    private static final Path LICENCES = Path.of("/usr/share/common-licenses");

    @TempDir
    Path folder;

    static Stream<Named<String>> runnableParts() throws IOException {
        return Page.all().stream()
                .flatMap(page -> page.blocks("sh").stream()
                        .map(block -> Named.of(page + ":" + block.line(), runnablePartOf(block.code()))))
                .filter(part -> !part.getPayload().isEmpty());
    }

    private static String runnablePartOf(String block) {
        return block.replace("\\\n", "")
                .lines()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .filter(command -> Obstacle.to(command).isEmpty())
                .collect(joining("\n"));
    }

    @ParameterizedTest
    @MethodSource("runnableParts")
    @SideBySide
    void commandsWork(String commands) throws Exception {
        assertThat(ShellBlocks.rehearse(commands, folder))
                .map(words -> words.get(0))
                .as("Add a new program to PROGRAMS, or give it an Obstacle")
                .isSubsetOf(PROGRAMS);
        prepareFor(commands);

        String output = Terminal.run(commands, folder);

        // Ranks that failed to find each other would succeed too, each as rank 0 of its own job.
        assertThat(LAST_WORDS.matcher(output).results().map(MatchResult::group))
                .as(output)
                .containsExactlyInAnyOrderElementsOf(lastWordsOfAllRanks(commands));
    }

    private void prepareFor(String commands) throws IOException {
        if (commands.contains(LICENCES.toString())) {
            Needs.that(Files.isDirectory(LICENCES), "Debian's " + LICENCES);
        }
        if (commands.contains("HOROVOD_THREAD_AFFINITY=")) {
            // Cores cannot be installed, so without them even a run that forbids skips goes on.
            assumeTrue(
                    Cores.ofThisProcess()
                            .filter(cores -> cores.allowed().nextClearBit(0) >= 2)
                            .isPresent(),
                    "needs Linux, and cores 0 and 1");
        }
        if (TRAINING_JOB.matcher(commands).find()) {
            ReadersProject.writeTo(folder);
        }
    }

    private static List<String> lastWordsOfAllRanks(String commands) {
        return TRAINING_JOB
                .matcher(commands)
                .results()
                .flatMap(job ->
                        IntStream.range(0, Integer.parseInt(job.group(1))).boxed())
                .map(ReadersProject::lastWords)
                .toList();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "horovod4j run -np 2 Missing.java ; Missing.java",
                "horovod4j run -np 2 echo Train   ; rank 1 learnt",
                "tar -xzf horovod4j-cli/no.tar.gz ; no.tar.gz",
                "horovod4j classpath | sort       ; give it an Obstacle"
            })
    @SideBySide
    void aBadCommandIsCaught(String command, String complaint) {
        assertThatThrownBy(() -> commandsWork(command)).hasMessageContaining(complaint);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "horovod4jrun -H a:1,b:1 train.jar",
                "horovod4j doctor --hosts=a",
                "horovod4jrun -hostfile hosts train.jar",
                "horovod4jrun -np 2 --host-discovery-script find.sh train.jar",
                "mpirun -np 2 \\\n    --host a,b java Train",
                "export HOROVOD_GLOO_RENDEZVOUS_ADDR=a"
            })
    void aCommandForOtherHostsIsLeftOut(String command) {
        assertThat(runnablePartOf(command + "\nhorovod4j settings\n")).isEqualTo("horovod4j settings");
    }

    @Test
    void noObstacleIsOutOfDate() throws IOException {
        assertThat(Page.all().stream()
                        .flatMap(page -> page.blocks("sh").stream())
                        .flatMap(block -> block.code().lines())
                        .flatMap(line -> Obstacle.to(line).stream()))
                .contains(Obstacle.values());
    }
}
