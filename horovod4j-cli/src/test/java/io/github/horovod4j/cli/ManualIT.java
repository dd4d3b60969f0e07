package io.github.horovod4j.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.fail;

import com.google.gson.Gson;
import io.github.horovod4j.CallOption;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.cli.hosts.Hostfile;
import io.github.horovod4j.cli.options.SettingFlags;
import io.github.horovod4j.cli.program.Installation;
import io.github.horovod4j.internal.settings.Setting;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.testing.SideBySide;
import io.github.horovod4j.testing.manual.Block;
import io.github.horovod4j.testing.manual.JavaBlocks;
import io.github.horovod4j.testing.manual.Page;
import java.io.IOException;
import java.io.StringReader;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;

/** Holds every page of the manual to the product. CONTRIBUTING.md tells writers what each kind of block undergoes. */
class ManualIT {
    private static final String PAGES = "io.github.horovod4j.testing.manual.Page#all";

    /** A path into one of the checkout's folders, up to any part of it that a build makes. */
    private static final Pattern CHECKOUT_PATH =
            Pattern.compile("(?<![\\w/.$-])(scripts|docker|docs|api|benchmarks|integrations|\\.ci|horovod4j-[a-z]+)"
                    + "(/(?!target\\b|results\\b)[\\w.-]+)+");

    private static final Pattern SETTING = Pattern.compile("\\bHOROVOD_[A-Z_]*[A-Z]\\b");
    private static final Pattern VERSION =
            Pattern.compile("\\d+\\.\\d+\\.\\d+-SNAPSHOT|(?<=horovod4j-)\\d+\\.\\d+\\.\\d+");

    @TempDir
    Path folder;

    @ParameterizedTest
    @MethodSource(PAGES)
    @SideBySide
    void everyBlockWorks(Page page) throws Exception {
        boolean isIntegration = Files.isDirectory(Page.CHECKOUT.resolve(
                "integrations/horovod4j-" + page.file().getFileName().toString().replace(".md", "")));
        String linked = linkedSourcesOf(page);
        Predicate<Block> isExcerpt = block -> linked.contains(unindented(block.code()));
        if (!isIntegration && !page.blocks("java").stream().allMatch(isExcerpt)) {
            JavaBlocks.check(page, folder);
        }
        for (Block block : page.blocks().stream().filter(isExcerpt.negate()).toList()) {
            try {
                check(block, page, isIntegration);
            } catch (Exception | AssertionError e) {
                fail(page + ":" + block.line() + ": " + e.getMessage(), e);
            }
        }
    }

    /** A block that quotes one of these is checked by whatever runs the file. */
    private static String linkedSourcesOf(Page page) throws IOException {
        StringBuilder sources = new StringBuilder();
        for (String destination : page.destinations()) {
            if (destination.matches("[^:]+\\.(java|py)")) {
                sources.append(unindented(Files.readString(page.file().resolveSibling(destination))));
            }
        }
        return sources.toString();
    }

    private static String unindented(String code) {
        return code.lines().map(String::strip).collect(joining("\n", "\n", "\n"));
    }

    private void check(Block block, Page page, boolean isIntegration) throws Exception {
        String code = block.code();
        switch (block.language()) {
            case "java" -> {} // A page's are checked together: above, or by an integration's ExamplePageTest.
            case "diff" ->
                assertThat(isIntegration).as("ExamplePageTest checks it").isTrue();
            case "console" -> Terminal.replay(code, folder);
            case "sh" -> ShellBlocks.rehearse(code, folder); // ManualCommandsIT runs what can be run.
            case "dockerfile" -> checkDockerfile(code);
            case "xml" -> checkPom(code);
            case "hostfile" -> Hostfile.read(Files.writeString(folder.resolve("hosts"), code));
            case "yaml" -> checkConfigFile(Files.writeString(folder.resolve("config.yaml"), code));
            default ->
                assertThat(page.file().endsWith("architecture.md")
                                && page.blocks(block.language()).size() == 1)
                        .as("Nothing checks a block of \"%s\", and only the diagram is exempt", block.language())
                        .isTrue();
        }
    }

    private static void checkConfigFile(Path file) {
        var run = Main.commandLine().parseArgs("run").subcommand();
        assertThat(SettingFlags.read(run, file).notices()).isEmpty();
    }

    private static void checkDockerfile(String code) {
        assertThat(code.lines()).allMatch(line -> line.matches("(FROM|COPY|USER|CMD) .+"));
        code.lines()
                .filter(line -> line.startsWith("CMD "))
                .forEach(line -> ShellBlocks.parse(List.of(new Gson().fromJson(line.substring(4), String[].class))));
    }

    /** Takes some elements of a POM. */
    private static void checkPom(String code) throws Exception {
        NodeList artifacts = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(new InputSource(new StringReader("<project>" + code + "</project>")))
                .getElementsByTagName("artifactId");
        for (int i = 0; i < artifacts.getLength(); i++) {
            String name = artifacts.item(i).getTextContent();
            if (name.startsWith("horovod4j")) {
                assertThat(List.of(name, "integrations/" + name))
                        .anyMatch(module -> Files.exists(Page.CHECKOUT.resolve(module + "/pom.xml")));
            }
        }
    }

    @ParameterizedTest
    @MethodSource(PAGES)
    void linksResolve(Page page) {
        for (String destination : page.destinations()) {
            if (destination.startsWith("https://")) {
                continue;
            }
            String[] parts = destination.split("#", 2);
            Path target = parts[0].isEmpty() ? page.file() : page.file().resolveSibling(parts[0]);
            assertThat(target).as("a link of %s", page).exists();
            if (parts.length == 2) {
                assertThat(Page.read(target).anchors())
                        .as("%s links to %s", page, destination)
                        .contains(parts[1]);
            }
        }
    }

    @ParameterizedTest
    @MethodSource(PAGES)
    void filesSettingsAndVersionsAreReal(Page page) {
        String code = Stream.concat(
                        page.quotes().stream(), page.blocks().stream().map(Block::code))
                .collect(joining("\n"));
        List<String> settings = SettingTable.all().stream().map(Setting::name).toList();

        assertThat(found(CHECKOUT_PATH, code))
                .as("paths in %s", page)
                .allMatch(path -> Files.exists(Page.CHECKOUT.resolve(path)));
        assertThat(found(SETTING, code)).as("settings in %s", page).isSubsetOf(settings);
        assertThat(found(VERSION, code)).as("versions in %s", page).isSubsetOf(Installation.version());
    }

    @Test
    void theReadmeLeadsToEveryPage() throws IOException {
        assertThat(Page.read(Path.of("README.md")).destinations())
                .containsAll(Page.all().stream()
                        .map(Page::toString)
                        .filter(name -> name.startsWith("docs/"))
                        .toList());
    }

    @Test
    void everyOperationAndOptionHasAnExample() {
        String code = Page.read(Path.of("docs/operations.md")).blocks("java").stream()
                .map(Block::code)
                .collect(joining());
        List<String> calls = Stream.of(Communicator.class, CallOption.class)
                .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                .filter(method -> Modifier.isPublic(method.getModifiers()))
                .map(method -> method.getName() + "(")
                .filter(call -> !call.endsWith("Async(") && !call.equals("toString("))
                .toList();

        assertThat(code).contains(calls);
    }

    /** A user who searches the page for the words of an error must find them. */
    @Test
    void everyQuotedMessageIsInTheSources() throws IOException {
        String sources = sourcesOf(
                "horovod4j-core",
                "horovod4j-native",
                "integrations/horovod4j-djl",
                "integrations/horovod4j-tensorflow");
        List<String> fragments = Page.read(Path.of("docs/troubleshooting.md")).quotesUnder("Message").stream()
                .flatMap(quote -> Stream.of(quote.split("…")))
                .map(String::strip)
                .toList();

        assertThat(fragments).isNotEmpty();
        assertThat(fragments.stream().filter(fragment -> !sources.contains(fragment)))
                .isEmpty();
    }

    @Test
    void everyNameThatReplacesOneOfHorovodsIsInTheSources() throws IOException {
        Pattern name = Pattern.compile("[A-Za-z]\\w*");
        String quotes = String.join(" ", Page.read(Path.of("docs/horovod.md")).quotesUnder("horovod4j"));
        String sources = sourcesOf(
                "horovod4j-core",
                "integrations/horovod4j-djl",
                "integrations/horovod4j-spark",
                "integrations/horovod4j-tensorflow");

        assertThat(found(name, quotes)).isNotEmpty().isSubsetOf(found(name, sources));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            quoteCharacter = '~',
            value = {
                "python  ; print(1)                                ; Nothing checks",
                "java    ; nonsense()                              ; does not compile",
                "sh      ; echo 'open                              ; unexpected EOF",
                "sh      ; /bin/echo started                       ; restricted",
                "sh      ; scripts/horovod4j run --ranks 2 a.jar   ; --ranks",
                "sh      ; sudo horovod4jrun -np 2 --example nope  ; nope",
                "sh      ; horovod4jrun --example elastic --epoch 3; --epoch",
                "console ; $ echo -H elsewhere                     ; no other host",
                "console ; $ false                                 ; expected",
                "console ; a line that nothing printed             ; to contain pattern",
                "yaml    ; controler: gloo                         ; controler",
                "hostfile; node1 slot=4                            ; slot",
                "xml     ; <artifactId>horovod4j-ray</artifactId>  ; horovod4j-ray"
            })
    void aBadBlockIsCaught(String language, String code, String complaint) throws IOException {
        Path file = Files.writeString(folder.resolve("bad.md"), "```" + language + "\n" + code + "\n```\n");

        assertThatThrownBy(() -> everyBlockWorks(Page.read(file))).hasMessageContaining(complaint);
    }

    private static List<String> found(Pattern pattern, String text) {
        return pattern.matcher(text)
                .results()
                .map(MatchResult::group)
                .distinct()
                .toList();
    }

    /** Leaves out comments, and joins text that was split to fit its lines. */
    private static String sourcesOf(String... modules) throws IOException {
        StringBuilder text = new StringBuilder();
        for (String module : modules) {
            try (Stream<Path> files = Files.walk(Page.CHECKOUT.resolve(module + "/src/main/java"))) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    text.append(Files.readString(file)
                            .replaceAll("(?m)^\\s*(/\\*|\\*|//).*", "")
                            .replaceAll("\"\\s*\\+\\s*\"", ""));
                }
            }
        }
        return text.toString();
    }
}
