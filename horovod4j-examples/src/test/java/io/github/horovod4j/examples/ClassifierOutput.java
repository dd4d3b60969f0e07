package io.github.horovod4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

/** Reads the classifier's output as a script would. */
final class ClassifierOutput {
    private static final String PREFIX = "test accuracy: ";

    private ClassifierOutput() {}

    static double accuracy(String out) {
        List<String> lines = out.lines().toList();
        assertThat(lines).last().asString().matches(PREFIX + "0\\.[0-9]{4}");
        return Double.parseDouble(lines.get(lines.size() - 1).substring(PREFIX.length()));
    }
}
