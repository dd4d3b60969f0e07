package io.github.horovod4j.cli.program;

import io.github.horovod4j.cli.error.CannotRunException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Properties;
import java.util.TreeSet;

/** The bundled examples, as their own jar lists them. */
public final class Examples {
    private static final String INDEX = "/io/github/horovod4j/examples/examples.properties";

    private final Properties mainClassByName = new Properties();

    private Examples() {}

    public static Examples bundled() {
        Examples examples = new Examples();
        try (InputStream index = Examples.class.getResourceAsStream(INDEX)) {
            if (index != null) {
                examples.mainClassByName.load(index);
            }
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read " + INDEX + ": " + e.getMessage(), e);
        }
        return examples;
    }

    public JavaProgram named(String name) {
        String mainClass = mainClassByName.getProperty(name);
        if (mainClass == null) {
            throw new CannotRunException("there is no example \"" + name + "\". Choose one of: " + names() + ".");
        }
        return JavaProgram.bundled(mainClass);
    }

    /** Lists the names for a message. */
    public String names() {
        return String.join(", ", new TreeSet<>(mainClassByName.stringPropertyNames()));
    }
}
