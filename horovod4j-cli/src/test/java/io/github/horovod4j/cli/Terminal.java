package io.github.horovod4j.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import io.github.horovod4j.testing.manual.Page;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The shell of someone who reads the manual on one host, with the command installed and a folder for a home. */
final class Terminal {
    private static final Pattern CHECKOUT_PATH = Pattern.compile("(?<!\\S)(scripts|horovod4j-cli)/");

    /** Keeps Open MPI on loopback, apart from other tests' jobs, and lets it run as root and on few cores. */
    private static final String PROFILE = """
            PATH=$CHECKOUT/scripts:$JAVA_HOME/bin:$PATH
            export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
            export OMPI_MCA_orte_tmpdir_base=$HOME
            mpirun() { mpirun.openmpi --allow-run-as-root --oversubscribe "$@"; }
            """;

    private Terminal() {}

    /** Runs commands, each of which must succeed, and returns their output. */
    static String run(String commands, Path folder) throws IOException, InterruptedException {
        assertThat(commands.lines()).as("A test may reach no other host").noneMatch(Obstacle.OTHER_HOSTS::stops);
        if (commands.contains("mpirun ")) {
            Needs.program("mpirun.openmpi");
        }
        String script = PROFILE + CHECKOUT_PATH.matcher(commands).replaceAll("\"\\$CHECKOUT\"/$0");
        ProcessBuilder bash = new ProcessBuilder("bash", "-ec", script).directory(folder.toFile());
        Map<String, String> environment = bash.environment();
        // In a Slurm allocation, the command would use all of its hosts.
        environment.keySet().removeIf(name -> name.startsWith("SLURM_"));
        environment.put("CHECKOUT", Page.CHECKOUT.toString());
        environment.put("HOME", folder.toString());
        environment.put("JAVA_HOME", System.getProperty("java.home"));
        environment.put("JAVA_TOOL_OPTIONS", String.join(" ", Child.BRIEF) + " -XX:+UseSerialGC -XX:-UsePerfData");
        environment.put("HOROVOD_START_TIMEOUT", "120");

        try (Child shell = Child.start(bash)) {
            return shell.awaitSuccess().output();
        }
    }

    /**
     * Runs the lines that start with a prompt. Each of the others must be a line of the output, in any order since
     * ranks print side by side. Three dots stand for any text.
     */
    static void replay(String transcript, Path folder) throws IOException, InterruptedException {
        String commands = transcript
                .lines()
                .filter(line -> line.startsWith("$ "))
                .map(line -> line.substring(2))
                .collect(joining("\n"));
        String output = run(commands, folder);
        transcript
                .lines()
                .filter(line -> !line.startsWith("$ "))
                .forEach(line -> assertThat(output).containsPattern(patternOf(line)));
    }

    private static String patternOf(String line) {
        return Stream.of(line.split("\\.\\.\\.", -1)).map(Pattern::quote).collect(joining(".*", "(?m)^", "$"));
    }
}
