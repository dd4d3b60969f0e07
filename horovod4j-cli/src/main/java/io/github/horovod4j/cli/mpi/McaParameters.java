package io.github.horovod4j.cli.mpi;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Open MPI's parameters, each once. Open MPI 4 fails if one is on its command line twice, even with one value. */
final class McaParameters {
    private record Parameter(String flag, String name, String value) {}

    private final Map<String, Parameter> given = new LinkedHashMap<>();
    private final Set<String> inFiles = new HashSet<>();

    /** Open MPI 5 renamed some, and takes both names. */
    private static String identity(String name) {
        return name.replace("plm_ssh_", "plm_rsh_").replace("btl_sm_", "btl_vader_");
    }

    /** Sets a parameter, in place of any earlier value. {@code flag} is a spelling of {@code --mca}. */
    void set(String flag, String name, String value) {
        given.put(identity(name), new Parameter(flag, name, value));
        // The two cannot be given together, so the later replaces the earlier too.
        if (name.endsWith("_if_include") || name.endsWith("_if_exclude")) {
            given.remove(
                    name.endsWith("include") ? name.replace("include", "exclude") : name.replace("exclude", "include"));
        }
    }

    /** Sets a parameter, unless the user has. */
    void suggest(String name, String value) {
        if (!has(name)) {
            set("--mca", name, value);
        }
    }

    /** Adds to the user's value, which stays first. */
    void append(String name, String separator, String more) {
        given.merge(
                identity(name),
                new Parameter("--mca", name, more),
                (old, ours) -> new Parameter(old.flag, old.name, old.value + separator + more));
    }

    boolean has(String... names) {
        return Stream.of(names)
                .map(McaParameters::identity)
                .anyMatch(name -> given.containsKey(name) || inFiles.contains(name));
    }

    /** Notes which of the {@code relevant} names a file of defaults sets, since a command line would beat them. */
    void respectFile(Path file, Predicate<String> relevant) throws IOException {
        if (Files.isReadable(file)) {
            Files.readAllLines(file, ISO_8859_1).stream()
                    .map(line -> identity(line.split("=", 2)[0].strip()))
                    .filter(relevant)
                    .forEach(inFiles::add);
        }
    }

    List<String> words() {
        return given.values().stream()
                .flatMap(parameter -> Stream.of(parameter.flag, parameter.name, parameter.value))
                .toList();
    }
}
