package io.github.horovod4j.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.awaitility.Awaitility;

/** A process that a test started. Closing it kills it and its descendants, by id. */
public final class Child implements AutoCloseable {
    public static final Duration DEADLINE = Duration.ofMinutes(4);

    /** For a JVM that lives for seconds, and would spend most of them in the optimising compiler. */
    public static final List<String> BRIEF = List.of("-XX:TieredStopAtLevel=1");

    private final Process process;
    private final Path out;
    private final Path err;

    private Child(ProcessBuilder builder) throws IOException {
        out = Files.createTempFile("horovod4j-test-", ".out");
        err = Files.createTempFile("horovod4j-test-", ".err");
        process =
                builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    }

    public static Child start(ProcessBuilder builder) {
        try {
            return new Child(builder);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static Child start(List<String> command, Map<String, String> environment) {
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().putAll(environment);
        return start(builder);
    }

    /** Returns the command that runs a class in this JVM's Java, on this JVM's class path. */
    public static List<String> java(Class<?> main, String... arguments) {
        return java(List.of(), System.getProperty("java.class.path"), main, arguments);
    }

    /** Returns the same command with the options {@link #BRIEF}. */
    public static List<String> briefJava(Class<?> main, String... arguments) {
        return java(BRIEF, System.getProperty("java.class.path"), main, arguments);
    }

    public static List<String> java(List<String> options, String classPath, Class<?> main, String... arguments) {
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        command.addAll(List.of("-ea", "-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData"));
        command.addAll(options);
        command.addAll(List.of("-cp", classPath, main.getName()));
        command.addAll(List.of(arguments));
        return command;
    }

    public Process process() {
        return process;
    }

    /** Writes a line to its standard input. */
    public void tell(String line) throws IOException {
        process.getOutputStream().write((line + "\n").getBytes(UTF_8));
        process.getOutputStream().flush();
    }

    /** Sends it a signal, such as STOP. */
    public void signal(String name) throws IOException, InterruptedException {
        try (Child kill = start(List.of("sh", "-c", "kill -" + name + " " + process.pid()), Map.of())) {
            kill.awaitSuccess();
        }
    }

    public String out() {
        return read(out);
    }

    public String err() {
        return read(err);
    }

    public String output() {
        return out() + err();
    }

    public void awaitOutput(String text) {
        Awaitility.await()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .atMost(DEADLINE)
                .until(() -> !process.isAlive() || output().contains(text));
        assertThat(output()).contains(text);
    }

    /** Waits for the end, and returns the exit code. */
    public int awaitExit() throws InterruptedException {
        assertThat(process.waitFor(DEADLINE.toSeconds(), TimeUnit.SECONDS))
                .as(() -> "the process ends:\n" + output())
                .isTrue();
        return process.exitValue();
    }

    public Child awaitSuccess() throws InterruptedException {
        assertThat(awaitExit()).as(this::output).isZero();
        return this;
    }

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.destroyForcibly().onExit().join();
        descendants.forEach(ProcessHandle::destroyForcibly);
        Files.delete(out);
        Files.delete(err);
    }
}
