package io.github.horovod4j.cli.program;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import io.github.horovod4j.cli.error.CannotRunException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A program that runs in a JVM of our making.
 *
 * @param main a main class, or a source file
 * @param ownClassPath goes first, so that the program's own versions of shared dependencies win
 * @param libraryClassPath goes last
 * @param options what the program itself needs of its JVM
 */
public record JavaProgram(String main, List<String> ownClassPath, List<String> libraryClassPath, List<String> options) {
    private static final Pattern CLASS_NAME =
            Pattern.compile("\\p{javaJavaIdentifierStart}[\\p{javaJavaIdentifierPart}.]*");

    /** Returns whether a word could name a class, and is not a command such as {@code java}. */
    public static boolean isClassName(String name) {
        return CLASS_NAME.matcher(name).matches() && Executables.onPath(name).isEmpty();
    }

    public static boolean isJavaFile(String name) {
        return name.endsWith(".java") || isJar(name);
    }

    static boolean isJar(String name) {
        return name.toLowerCase(Locale.ROOT).endsWith(".jar");
    }

    /** Returns a program that came with this command, and so runs on its class path. */
    public static JavaProgram bundled(String mainClass) {
        return new JavaProgram(mainClass, List.of(), List.of(System.getProperty("java.class.path")), List.of());
    }

    /** Returns a program whose class path the user gives. */
    public static JavaProgram ofClass(String mainClass) throws IOException {
        return new JavaProgram(mainClass, List.of(), Installation.libraryClassPath(), List.of());
    }

    /** Returns the program in a {@code .java} or {@code .jar} file. */
    public static JavaProgram ofFile(String name) throws IOException {
        // To java, a relative name that starts with @ or - would not be a program.
        Path file = Path.of(name).toAbsolutePath();
        Executables.requireFile(file);
        List<String> library = Installation.libraryClassPath();
        return isJar(name) ? ofJar(file, library) : new JavaProgram(file.toString(), List.of(), library, List.of());
    }

    /** {@code java -jar} would ignore the class path, so this does what it does with the manifest. */
    static JavaProgram ofJar(Path jar, List<String> library) {
        Attributes manifest = readManifest(jar);
        String mainClass = requireNonNullElse(manifest.getValue(Attributes.Name.MAIN_CLASS), "");
        if (mainClass.isBlank()) {
            throw new CannotRunException(jar + " has no Main-Class in its manifest. Add one, or name the class: "
                    + "horovod4j run -np N -cp " + jar.getFileName() + " CLASS");
        }
        List<String> options = Stream.concat(
                        moduleOptions(manifest, "Add-Opens"), moduleOptions(manifest, "Add-Exports"))
                .toList();
        return new JavaProgram(mainClass.strip(), List.of(jar.toString()), library, options);
    }

    private static Attributes readManifest(Path jar) {
        try (JarFile file = new JarFile(jar.toFile())) {
            return requireNonNullElseGet(file.getManifest(), Manifest::new).getMainAttributes();
        } catch (IOException e) {
            throw new CannotRunException("cannot read " + jar + " as a jar: " + e.getMessage() + ".", e);
        }
    }

    private static Stream<String> moduleOptions(Attributes manifest, String attribute) {
        return Stream.of(requireNonNullElse(manifest.getValue(attribute), "").split(" ", -1))
                .filter(modulePackage -> !modulePackage.isEmpty())
                .map(modulePackage -> "--" + attribute.toLowerCase(Locale.ROOT) + "=" + modulePackage + "=ALL-UNNAMED");
    }
}
