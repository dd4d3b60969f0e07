package io.github.horovod4j.cli.program;

import static java.util.Objects.requireNonNullElse;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.stream.Stream;

/** Finds the files that a JVM would read for a class path. */
final class ClassPath {
    private final Set<Path> found = new LinkedHashSet<>();

    private ClassPath() {}

    /** Expands wildcards and follows manifests. Like a JVM, it passes over what is not there. */
    static List<Path> resolve(List<String> classPaths) throws IOException {
        ClassPath resolved = new ClassPath();
        for (String entry : String.join(File.pathSeparator, classPaths).split(File.pathSeparator, -1)) {
            Path path = Path.of(entry).toAbsolutePath();
            if (path.endsWith("*")) {
                resolved.addJarsIn(path.resolveSibling("."));
            } else {
                resolved.add(path);
            }
        }
        return List.copyOf(resolved.found);
    }

    private void addJarsIn(Path folder) throws IOException {
        if (Files.isDirectory(folder)) {
            try (Stream<Path> files = Files.list(folder)) {
                files.filter(file -> JavaProgram.isJar(file.toString()))
                        .sorted()
                        .forEach(this::add);
            }
        }
    }

    private void add(Path entry) {
        Path path = entry.normalize();
        if (Files.exists(path) && found.add(path) && Files.isRegularFile(path)) {
            namedBy(path).forEach(this::add);
        }
    }

    private static List<Path> namedBy(Path jar) {
        try (JarFile file = new JarFile(jar.toFile())) {
            Manifest manifest = file.getManifest();
            String urls = manifest == null ? null : manifest.getMainAttributes().getValue(Attributes.Name.CLASS_PATH);
            URI base = jar.toRealPath().toUri();
            return Stream.of(requireNonNullElse(urls, "").split(" ", -1))
                    .filter(url -> !url.isEmpty())
                    .map(base::resolve)
                    .filter(url -> "file".equals(url.getScheme()))
                    .map(Path::of)
                    .toList();
        } catch (IOException | IllegalArgumentException unreadable) {
            return List.of();
        }
    }
}
