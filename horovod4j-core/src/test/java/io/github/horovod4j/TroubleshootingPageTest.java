package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A user who searches the page for the words of an error must find them. */
class TroubleshootingPageTest {
    private static final Path CHECKOUT = Path.of("..");
    private static final Pattern QUOTE = Pattern.compile("`([^`]+)`");

    @Test
    void everyQuotedMessageIsInTheSources() throws IOException {
        List<String> fragments = Files.readAllLines(CHECKOUT.resolve("docs/troubleshooting.md")).stream()
                .filter(line -> line.startsWith("| `"))
                .flatMap(row -> QUOTE.matcher(row.split("\\|")[1]).results())
                .flatMap(quote -> Stream.of(quote.group(1).split("…")))
                .map(String::strip)
                .toList();
        String sources = sourcesOf("horovod4j-core") + sourcesOf("horovod4j-native");

        assertThat(fragments).isNotEmpty();
        assertThat(fragments.stream().filter(fragment -> !sources.contains(fragment)))
                .as("what docs/troubleshooting.md quotes and no source says")
                .isEmpty();
    }

    /** Leaves out comments, and joins text that was split to fit its lines. */
    private static String sourcesOf(String module) throws IOException {
        StringBuilder text = new StringBuilder();
        try (Stream<Path> files = Files.walk(CHECKOUT.resolve(module + "/src/main/java"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                text.append(Files.readString(file)
                        .replaceAll("(?m)^\\s*(/\\*|\\*|//).*", "")
                        .replaceAll("\"\\s*\\+\\s*\"", ""));
            }
        }
        return text.toString();
    }
}
