package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import io.github.horovod4j.testing.SideBySide;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs that succeed. */
class RunIT {
    @TempDir
    Path folder;

    @Test
    @SideBySide
    void runsAnExampleThroughALinkFromAnotherFolder() throws Exception {
        Path link = Files.createSymbolicLink(folder.resolve("a link"), Checkout.ROOT.resolve("scripts/horovod4jrun"));
        ProcessBuilder command = new ProcessBuilder(link.toString(), "-np", "2", "--example", "hello");
        try (Child job = Child.start(command.directory(folder.toFile())).awaitSuccess()) {
            assertThat(job.out()).contains("[0]<stdout>:", "[1]<stdout>:");
        } finally {
            Files.delete(link);
        }
    }

    @Test
    @SideBySide
    void givesASourceFileTheLibraryItsOptionsAndItsArguments() throws Exception {
        Files.createDirectory(folder.resolve("more"));
        Files.writeString(folder.resolve("more/extra.txt"), "");
        Files.writeString(folder.resolve("words"), "expanded");
        Files.writeString(folder.resolve("@Show.java"), """
                import io.github.horovod4j.Horovod;

                class Show {
                    public static void main(String[] arguments) {
                        try (Horovod hvd = Horovod.init()) {
                            System.out.println("mean " + hvd.allreduce((double) hvd.rank()));
                        }
                        System.out.println("cores " + Runtime.getRuntime().availableProcessors());
                        System.out.println("extra " + (ClassLoader.getSystemResource("extra.txt") != null));
                        System.out.println(String.join("|", arguments));
                    }
                }
                """);
        // A shell types the arguments, so that this JVM's own locale cannot spoil them.
        String line = """
                exec "$0" run -np 2 -J-XX:ActiveProcessorCount=5 -cp more @Show.java \
                  @words '' '*' 'a  "b"' '$HOME' -np -- --help $'\\xc3\\xa9'
                """;
        ProcessBuilder command = new ProcessBuilder("bash", "-c", line, Checkout.SCRIPT.toString());
        command.environment().put("LC_ALL", "C");
        try (Child job = Child.start(command.directory(folder.toFile())).awaitSuccess()) {
            assertThat(job.out().lines().filter(text -> text.startsWith("[1]")))
                    .containsExactly(
                            "[1]<stdout>:mean 0.5",
                            "[1]<stdout>:cores 5",
                            "[1]<stdout>:extra true",
                            "[1]<stdout>:@words||*|a  \"b\"|$HOME|-np|--|--help|é");
        }
    }

    @Test
    @SideBySide
    void givesAMainClassTheLibrary() throws Exception {
        Path jar = Jars.write(folder.resolve("no manifest.jar"), Map.of(), PlaceProgram.class);
        try (Child job = Checkout.start("run", "-np", "1", "-cp", jar.toString(), PlaceProgram.class.getName())) {
            assertThat(job.awaitSuccess().out()).startsWith("[0]<stdout>:");
        }
    }

    @Test
    @SideBySide
    void tellsRanksTheirPlaceAndKeepsTheSecretOffCommandLines() throws Exception {
        Needs.program("ps");
        String script = """
                echo $HOROVOD_{,LOCAL_,CROSS_}{RANK,SIZE} $HOROVOD_GLOO_RENDEZVOUS_ADDR
                lines=$(ps -ww -o args= -p $$ -p $PPID)
                [[ $HOROVOD_SECRET_KEY && $lines == *rank-keeper* && $lines != *"$HOROVOD_SECRET_KEY"* ]]
                """;
        try (Child job = Checkout.startShellRanks(2, script).awaitSuccess()) {
            assertThat(job.output().replace("localhost", "127.0.0.1").lines())
                    .containsExactlyInAnyOrder(
                            "[0]<stdout>:0 2 0 2 0 1 127.0.0.1", "[1]<stdout>:1 2 1 2 0 1 127.0.0.1");
        }
    }

    @Test
    @SideBySide
    void keepsLinesWholeAndInOrderWhenRanksFloodOnePipe() throws Exception {
        String script = """
                long=$(printf %05000d 0)
                for i in {1..300}; do printf "$HOROVOD_RANK $i "; echo $long >&2; echo $long; done
                printf last
                """;
        ProcessBuilder command = Checkout.command("run", "-np", "3", "bash", "-c", script);
        command.command().addAll(0, List.of("bash", "-o", "pipefail", "-c", "\"$@\" 2>&1 | cat", "bash"));
        String zeros = "0".repeat(5000);
        try (Child job = Child.start(command).awaitSuccess()) {
            List<String> lines = job.out().replace(zeros, "Z").lines().toList();
            assertThat(lines).hasSize(3 * 601);
            for (int rank = 0; rank < 3; rank++) {
                String tag = "[" + rank + "]<stdout>:";
                List<String> own =
                        lines.stream().filter(line -> line.startsWith(tag)).toList();
                for (int i = 1; i <= 300; i++) {
                    assertThat(own.get(i - 1)).isEqualTo(tag + rank + " " + i + " Z");
                }
                assertThat(own).endsWith(tag + "last");
                assertThat(lines)
                        .filteredOn(("[" + rank + "]<stderr>:Z")::equals)
                        .hasSize(300);
            }
        }
    }

    @Test
    @SideBySide
    void runsAnExampleWithMpirun() throws Exception {
        Needs.program("mpirun.openmpi");
        ProcessBuilder command = Checkout.command(
                "run",
                "-np=2",
                "--start-timeout=120",
                "--log-level=debug",
                "--mpi-args=--mca oob_tcp_if_include lo --mca btl self,vader",
                "--example=hello");
        Path link = Files.createSymbolicLink(folder.resolve("mpirun"), Needs.program("mpirun.openmpi"));
        command.environment().merge("PATH", folder.toString(), (rest, first) -> first + ":" + rest);
        try (Child job = Child.start(command).awaitSuccess()) {
            assertThat(job.out()).contains("[1,1]<stdout>:", "rank 1 of 2: [0.5, 5.0]");
            assertThat(job.err()).contains("rank 1 calls Open MPI");
        } finally {
            Files.delete(link);
        }
    }

    @Test
    @SideBySide
    void stampsLinesAndKeepsEachRanksInAFolder() throws Exception {
        String script = "echo out $HOROVOD_CYCLE_TIME; echo err >&2";
        String flags = "run -np 11 -prefix-timestamp --cycle-time-ms 2.5 --output-filename logs bash -c";
        ProcessBuilder command = Checkout.command(flags.split(" ")).directory(folder.toFile());
        command.command().add(script);
        try (Child job = Child.start(command).awaitSuccess()) {
            String line = Files.readString(folder.resolve("logs/rank.07/stdout"));
            assertThat(line).matches("\\w{3} \\w{3} [ \\d]\\d [\\d:]{8} \\d{4}\\[7]<stdout>:out 2.5\n");
            assertThat(job.out()).contains(line);
            assertThat(folder.resolve("logs/rank.10/stderr")).content().endsWith("[10]<stderr>:err\n");
        }
    }
}
