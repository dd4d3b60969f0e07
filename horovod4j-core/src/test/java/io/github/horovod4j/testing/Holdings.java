package io.github.horovod4j.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What this JVM holds at one moment.
 *
 * @param descriptors what each one leads to, such as {@code socket:[1234]} or a file's path
 */
public record Holdings(List<String> descriptors, Set<Thread> threads) {
    public static final Path DESCRIPTORS = Path.of("/proc/self/fd");

    public static Holdings now() {
        return new Holdings(
                Stream.of(DESCRIPTORS.toFile().list()).flatMap(Holdings::target).toList(),
                Thread.getAllStackTraces().keySet());
    }

    private static Stream<String> target(String descriptor) {
        try {
            return Stream.of(
                    Files.readSymbolicLink(DESCRIPTORS.resolve(descriptor)).toString());
        } catch (IOException closedSinceItWasListed) {
            return Stream.empty();
        }
    }

    public List<String> descriptorsBeyond(Holdings earlier) {
        List<String> added = new ArrayList<>(descriptors);
        earlier.descriptors.forEach(added::remove);
        return added;
    }

    public List<String> threadsBeyond(Holdings earlier) {
        return threads.stream()
                .filter(thread -> !earlier.threads.contains(thread))
                .map(Thread::getName)
                .toList();
    }
}
