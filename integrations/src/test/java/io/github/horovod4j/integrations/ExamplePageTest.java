package io.github.horovod4j.integrations;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.difflib.DiffUtils;
import com.github.difflib.patch.AbstractDelta;
import io.github.horovod4j.testing.manual.Block;
import io.github.horovod4j.testing.manual.JavaBlocks;
import io.github.horovod4j.testing.manual.Page;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs in each integration's module, and checks the blocks of its page that need the framework or the examples. */
class ExamplePageTest {
    private final Path module = Path.of("").toAbsolutePath();
    private final String framework = module.getFileName().toString().replace("horovod4j-", "");
    private final Page page = Page.read(Path.of("docs", framework + ".md"));

    @Test
    void thePagesJavaCompiles(@TempDir Path folder) throws Exception {
        JavaBlocks.check(page, folder);
    }

    @Test
    void atMostFiveLinesChange() throws IOException {
        int changed = changes().stream()
                .mapToInt(change ->
                        Math.max(change.getSource().size(), change.getTarget().size()))
                .sum();

        assertThat(changed).isBetween(1, 5);
    }

    @Test
    void thePageShowsExactlyTheLinesThatChange() throws IOException {
        String diff = changes().stream()
                .map(change -> marked("- ", change.getSource().getLines())
                        + marked("+ ", change.getTarget().getLines()))
                .collect(Collectors.joining("  ...\n"));

        assertThat(page.blocks("diff")).extracting(Block::code).containsExactly(diff);
    }

    private List<AbstractDelta<String>> changes() throws IOException {
        return DiffUtils.diff(code("Single"), code("Distributed")).getDeltas();
    }

    /** Returns an example's lines, but for its imports, Javadoc, indentation and own name. */
    private List<String> code(String name) throws IOException {
        Path file = module.resolve("src/example/java/io/github/horovod4j/" + framework + "/example/" + name + ".java");
        return Files.readAllLines(file).stream()
                .map(line -> line.strip().replace("class " + name, "class Example"))
                .filter(line -> !line.isEmpty() && !line.startsWith("import ") && !line.startsWith("/**"))
                .toList();
    }

    private static String marked(String mark, List<String> lines) {
        return lines.stream().map(line -> mark + line + "\n").collect(Collectors.joining());
    }
}
