package io.github.horovod4j.testing.manual;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.commonmark.ext.gfm.tables.TableBlock;
import org.commonmark.ext.gfm.tables.TableCell;
import org.commonmark.ext.gfm.tables.TableRow;
import org.commonmark.ext.gfm.tables.TablesExtension;
import org.commonmark.node.Code;
import org.commonmark.node.FencedCodeBlock;
import org.commonmark.node.Heading;
import org.commonmark.node.Image;
import org.commonmark.node.IndentedCodeBlock;
import org.commonmark.node.Link;
import org.commonmark.node.Node;
import org.commonmark.node.Text;
import org.commonmark.parser.IncludeSourceSpans;
import org.commonmark.parser.Parser;

/** A Markdown file of the manual. */
public final class Page {
    /** The root of the checkout, in one of whose modules a test runs. */
    public static final Path CHECKOUT = Stream.iterate(Path.of("").toAbsolutePath(), Objects::nonNull, Path::getParent)
            .filter(folder -> Files.isDirectory(folder.resolve("docs")))
            .findFirst()
            .orElseThrow();

    private static final Parser PARSER = Parser.builder()
            .extensions(List.of(TablesExtension.create()))
            .includeSourceSpans(IncludeSourceSpans.BLOCKS)
            .build();

    private final Path file;
    private final Node document;

    private Page(Path file, Node document) {
        this.file = file;
        this.document = document;
    }

    /** Reads a file, whose path may be relative to the checkout. */
    public static Page read(Path path) {
        Path file = CHECKOUT.resolve(path).normalize();
        try {
            return new Page(file, PARSER.parse(Files.readString(file)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns everything in docs, and the Markdown files of the root and of the folders right below it. */
    public static List<Page> all() throws IOException {
        try (Stream<Path> files = Stream.concat(Files.walk(CHECKOUT, 2), Files.walk(CHECKOUT.resolve("docs")))) {
            return files.filter(file -> file.toString().endsWith(".md"))
                    .distinct()
                    .sorted()
                    .map(Page::read)
                    .toList();
        }
    }

    public Path file() {
        return file;
    }

    /** Returns the code blocks in order. An indented one has no language. */
    public List<Block> blocks() {
        return descendants(document, Node.class)
                .flatMap(node -> {
                    if (node instanceof FencedCodeBlock fenced) {
                        return Stream.of(new Block(lineOf(node), fenced.getInfo(), fenced.getLiteral()));
                    }
                    return node instanceof IndentedCodeBlock indented
                            ? Stream.of(new Block(lineOf(node), "", indented.getLiteral()))
                            : Stream.empty();
                })
                .toList();
    }

    public List<Block> blocks(String language) {
        return blocks().stream()
                .filter(block -> block.language().equals(language))
                .toList();
    }

    /** Returns where the links and images point. */
    public List<String> destinations() {
        return Stream.concat(
                        descendants(document, Link.class).map(Link::getDestination),
                        descendants(document, Image.class).map(Image::getDestination))
                .toList();
    }

    /** Returns the anchors that GitHub gives the headings. */
    public List<String> anchors() {
        return descendants(document, Heading.class)
                .map(heading -> textOf(heading)
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\p{L}\\d _-]", "")
                        .replace(' ', '-'))
                .toList();
    }

    /** Returns all that stands in backquotes, outside the blocks. */
    public List<String> quotes() {
        return descendants(document, Code.class).map(Code::getLiteral).toList();
    }

    /** Returns what stands in backquotes in the tables' columns with this heading. */
    public List<String> quotesUnder(String heading) {
        return descendants(document, TableBlock.class)
                .flatMap(table -> cellsUnder(heading, table))
                .flatMap(cell -> descendants(cell, Code.class))
                .map(Code::getLiteral)
                .toList();
    }

    private static Stream<TableCell> cellsUnder(String heading, TableBlock table) {
        List<List<TableCell>> rows = descendants(table, TableRow.class)
                .map(row -> descendants(row, TableCell.class).toList())
                .toList();
        int column = rows.get(0).stream().map(Page::textOf).toList().indexOf(heading);
        return column < 0 ? Stream.empty() : rows.stream().skip(1).map(row -> row.get(column));
    }

    private static String textOf(Node parent) {
        return descendants(parent, Node.class)
                .map(node -> node instanceof Code code
                        ? code.getLiteral()
                        : node instanceof Text text ? text.getLiteral() : "")
                .collect(joining());
    }

    private static int lineOf(Node node) {
        return node.getSourceSpans().get(0).getLineIndex() + 1;
    }

    private static <T> Stream<T> descendants(Node parent, Class<T> type) {
        return Stream.iterate(parent.getFirstChild(), Objects::nonNull, Node::getNext)
                .flatMap(child -> Stream.concat(Stream.of(child), descendants(child, Node.class)))
                .filter(type::isInstance)
                .map(type::cast);
    }

    @Override
    public String toString() {
        return CHECKOUT.relativize(file).toString();
    }
}
