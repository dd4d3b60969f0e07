package io.github.horovod4j.jna;

import io.github.horovod4j.testing.Needs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The kernel's view of this process. */
final class Proc {
    /** A thread, and the cores on which it may run. */
    record Task(String name, List<Integer> cores) {}

    private static final Path SELF = Path.of("/proc/self");

    private Proc() {}

    static void needTwoCores() {
        Needs.that(Files.isDirectory(SELF) && allowedCores().size() >= 2, "Linux and two cores");
    }

    static List<Integer> allowedCores() {
        try {
            return read(SELF).cores;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static List<Task> threads() throws IOException {
        List<Task> threads = new ArrayList<>();
        try (Stream<Path> folders = Files.list(SELF.resolve("task"))) {
            for (Path folder : folders.toList()) {
                try {
                    threads.add(read(folder));
                } catch (IOException e) {
                    if (Files.exists(folder)) {
                        throw e;
                    }
                }
            }
        }
        return threads;
    }

    private static Task read(Path folder) throws IOException {
        List<String> status = Files.readAllLines(folder.resolve("status"));
        List<Integer> cores = Stream.of(field(status, "Cpus_allowed_list").split(","))
                .map(range -> range.split("-"))
                .flatMap(ends -> IntStream.rangeClosed(
                                Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]))
                        .boxed())
                .toList();
        return new Task(field(status, "Name"), cores);
    }

    private static String field(List<String> status, String name) {
        return status.stream()
                .filter(line -> line.startsWith(name + ":"))
                .map(line -> line.substring(name.length() + 1).strip())
                .findFirst()
                .orElseThrow();
    }
}
