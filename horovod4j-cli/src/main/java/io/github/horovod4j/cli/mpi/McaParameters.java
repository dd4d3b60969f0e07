package io.github.horovod4j.cli.mpi;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.github.horovod4j.cli.error.CannotRunException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Open MPI's parameters, each once. Open MPI 4 fails if one is on its command line twice, even with one value. */
final class McaParameters {
    private record Parameter(String flag, String name, String value) {}

    private final Map<String, Parameter> given = new LinkedHashMap<>();
    private final Map<String, String> inFiles = new HashMap<>();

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
        String inFile = inFiles.get(identity(name));
        if (inFile != null) {
            given.putIfAbsent(identity(name), new Parameter("--mca", name, inFile));
        }
        given.merge(
                identity(name),
                new Parameter("--mca", name, more),
                (old, ours) -> new Parameter(old.flag, old.name, old.value + separator + more));
    }

    boolean has(String... names) {
        return Stream.of(names)
                .map(McaParameters::identity)
                .anyMatch(name -> given.containsKey(name) || inFiles.containsKey(name));
    }

    /** Notes the {@code relevant} values in a file of defaults, since a command line would beat them. */
    void respectFile(Path file, Predicate<String> relevant) throws IOException {
        for (String line : Files.isRegularFile(file) && Files.isReadable(file)
                ? Files.readAllLines(file, ISO_8859_1)
                : List.<String>of()) {
            String[] nameAndValue =
                    line.replaceFirst("^\\s*--?g?mca\\s+(\\S+)", "$1=").split("=", 2);
            String name = identity(nameAndValue[0].strip());
            if (nameAndValue.length == 2 && relevant.test(name)) {
                inFiles.putIfAbsent(name, nameAndValue[1].strip());
            }
        }
    }

    /** A command line cannot take back what a file has set, and given both of these, Open MPI drops TCP. */
    void requireOneChoiceOfInterfaces() {
        if (given.containsKey("btl_tcp_if_include") && inFiles.containsKey("btl_tcp_if_exclude")) {
            throw new CannotRunException("one of Open MPI's mca-params.conf files sets btl_tcp_if_exclude, so "
                    + "interfaces cannot be chosen too. Remove that line, or leave out --network-interface.");
        }
    }

    List<String> words() {
        return given.values().stream()
                .flatMap(parameter -> Stream.of(parameter.flag, parameter.name, parameter.value))
                .toList();
    }
}
