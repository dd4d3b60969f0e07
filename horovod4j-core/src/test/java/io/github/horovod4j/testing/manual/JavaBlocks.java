package io.github.horovod4j.testing.manual;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;

/** Compiles the Java blocks of a page against this JVM's class path, and runs those that are statements. */
public final class JavaBlocks {
    private static final int RANK_COUNT = 3;
    private static final Pattern PUBLIC_CLASS = Pattern.compile("^public class (\\w+)", Pattern.MULTILINE);
    private static final Pattern IMPORT = Pattern.compile("^import .*;", Pattern.MULTILINE);
    private static final Pattern CLAIM = Pattern.compile("(\\w+)( = .*;) +// -> (.*)");

    private enum Kind {
        /** A whole source file, which the page's commands can then run. */
        PROGRAM,
        /** Nothing but imports. Those of any block but a program hold for the whole page. */
        IMPORTS,
        /** Static methods, whose parameters stand for what a reader would bring. */
        METHODS,
        /** Run by every rank, with {@code hvd} and an empty {@code directory}. */
        STATEMENTS;

        static Kind of(Block block) {
            if (PUBLIC_CLASS.matcher(block.code()).find()) {
                return PROGRAM;
            }
            String code = withoutImports(block).strip();
            if (code.isEmpty()) {
                return IMPORTS;
            }
            return code.startsWith("static ") ? METHODS : STATEMENTS;
        }
    }

    private JavaBlocks() {}

    /** Checks the blocks, and the values that their arrow comments show. The page's programs are left in the folder. */
    public static void check(Page page, Path folder) throws IOException, ReflectiveOperationException {
        List<Block> blocks = page.blocks("java");
        List<Path> sources = new ArrayList<>(List.of(Files.writeString(folder.resolve("Page.java"), asClass(blocks))));
        for (Block program : only(Kind.PROGRAM, blocks)) {
            String name = PUBLIC_CLASS
                    .matcher(program.code())
                    .results()
                    .findFirst()
                    .orElseThrow()
                    .group(1);
            sources.add(Files.writeString(folder.resolve(name + ".java"), program.code()));
        }
        Path classes = compile(page, sources, Files.createTempDirectory(folder, "classes"));

        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {classes.toUri().toURL()}, Horovod.class.getClassLoader())) {
            for (Block block : only(Kind.STATEMENTS, blocks)) {
                Method method = loader.loadClass("Page")
                        .getMethod("line" + block.line(), Horovod.class, Path.class, BiConsumer.class);
                run(method, page + ":" + block.line(), Files.createTempDirectory(folder, "directory"));
            }
        }
    }

    private static List<Block> only(Kind kind, List<Block> blocks) {
        return blocks.stream().filter(block -> Kind.of(block) == kind).toList();
    }

    private static String withoutImports(Block block) {
        return IMPORT.matcher(block.code()).replaceAll("");
    }

    /** Each line keeps its number, so that the compiler's errors and stack traces point into the page. */
    private static String asClass(List<Block> blocks) {
        String imports = blocks.stream()
                .filter(block -> Kind.of(block) != Kind.PROGRAM)
                .flatMap(block -> IMPORT.matcher(block.code()).results())
                .map(MatchResult::group)
                .collect(joining());
        StringBuilder source = new StringBuilder(imports + "public class Page {");
        for (Block block : blocks) {
            source.append("\n".repeat(block.line() - source.toString().split("\n", -1).length));
            source.append(
                    switch (Kind.of(block)) {
                        case PROGRAM, IMPORTS -> "";
                        case METHODS -> "\n" + withoutImports(block);
                        case STATEMENTS -> asMethod(block);
                    });
        }
        return source + "}";
    }

    /** Returns a method that runs the block, and passes each variable with an arrow comment to {@code claims}. */
    private static String asMethod(Block block) {
        String body = CLAIM.matcher(withoutImports(block)).replaceAll("$1$2 claims.accept($1, \"$3\");");
        assertThat(body).as("An arrow must follow a one-line assignment").doesNotContain("// ->");
        return "public static void line" + block.line() + "(io.github.horovod4j.Horovod hvd, "
                + "java.nio.file.Path directory, java.util.function.BiConsumer<Object, String> claims) "
                + "throws Exception {\n" + body + "}";
    }

    private static Path compile(Page page, List<Path> sources, Path classes) {
        List<String> arguments = new ArrayList<>(
                List.of("-proc:none", "-cp", System.getProperty("java.class.path"), "-d", classes.toString()));
        sources.forEach(source -> arguments.add(source.toString()));
        ByteArrayOutputStream complaints = new ByteArrayOutputStream();
        int exitCode = ToolProvider.getSystemJavaCompiler()
                .run(null, complaints, complaints, arguments.toArray(String[]::new));
        assertThat(exitCode).as("%s does not compile:%n%s", page, complaints).isZero();
        return classes;
    }

    private static void run(Method statements, String place, Path directory) {
        InProcessJob.run(RANK_COUNT, hvd -> {
            BiConsumer<Object, String> claims = (value, shown) -> {
                String[] byRank = shown.split(" \\| ");
                assertThat(show(value))
                        .as("rank %d, in the block at %s", hvd.rank(), place)
                        .isEqualTo(byRank.length == 1 ? shown : byRank[hvd.rank()]);
            };
            statements.invoke(null, hvd, directory, claims);
        });
    }

    private static String show(Object value) {
        if (value instanceof Tensor tensor) {
            return tensor.dataType().isFloatingPoint()
                    ? Arrays.toString(tensor.toDoubleArray())
                    : Arrays.toString(tensor.toLongArray());
        }
        if (value instanceof List<?> list) {
            return list.stream().map(JavaBlocks::show).toList().toString();
        }
        // Only deepToString takes an array of any primitive type.
        String bracketed = Arrays.deepToString(new Object[] {value});
        return bracketed.substring(1, bracketed.length() - 1);
    }
}
