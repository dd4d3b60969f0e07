package io.github.horovod4j.examples.manual;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.Option;
import io.github.horovod4j.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs every example of the manual's pages on the API, and checks the values that its comments show. */
class PagesIT {
    private static final int RANK_COUNT = 3;

    @TestFactory
    Stream<DynamicTest> operations(@TempDir Path folder) throws Exception {
        return examplesOf("operations.md", folder);
    }

    @TestFactory
    Stream<DynamicTest> training(@TempDir Path folder) throws Exception {
        return examplesOf("training.md", folder);
    }

    @TestFactory
    Stream<DynamicTest> checkpoints(@TempDir Path folder) throws Exception {
        return examplesOf("checkpoints.md", folder);
    }

    @TestFactory
    Stream<DynamicTest> elastic(@TempDir Path folder) throws Exception {
        return examplesOf("elastic.md", folder);
    }

    @TestFactory
    Stream<DynamicTest> kvstore(@TempDir Path folder) throws Exception {
        return examplesOf("kvstore.md", folder);
    }

    private static Stream<DynamicTest> examplesOf(String pageName, Path folder) throws Exception {
        List<Snippet> snippets = snippetsOf(pageName);
        Class<?> page = compile(snippets, folder);

        return snippets.stream()
                .filter(snippet -> !snippet.isImports())
                .map(snippet -> dynamicTest(
                        "line " + snippet.line(),
                        () -> run(page, snippet, Files.createDirectory(folder.resolve(snippet.methodName())))));
    }

    private static List<Snippet> snippetsOf(String pageName) throws IOException {
        return Snippet.allOf(Files.readString(Path.of(System.getProperty("tests.checkout"), "docs", pageName)));
    }

    @Test
    void everyOperationAndOptionHasAnExample() throws IOException {
        String code = snippetsOf("operations.md").stream().map(Snippet::code).collect(joining());
        List<String> calls = Stream.of(Communicator.class, Option.class)
                .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                .filter(method -> Modifier.isPublic(method.getModifiers()))
                .map(Method::getName)
                .filter(name -> !name.endsWith("Async") && !name.equals("toString"))
                .map(name -> name + "(")
                .toList();

        assertThat(code).contains(calls);
    }

    private static Class<?> compile(List<Snippet> snippets, Path folder) throws IOException, ClassNotFoundException {
        String imports =
                snippets.stream().filter(Snippet::isImports).map(Snippet::code).collect(joining());
        String methods = snippets.stream()
                .filter(snippet -> !snippet.isImports())
                .map(Snippet::asMethod)
                .collect(joining());
        Path source = Files.writeString(folder.resolve("Page.java"), imports + "public class Page {\n" + methods + "}");
        ByteArrayOutputStream complaints = new ByteArrayOutputStream();
        int exitCode = ToolProvider.getSystemJavaCompiler()
                .run(
                        null,
                        complaints,
                        complaints,
                        "-proc:none",
                        "-cp",
                        System.getProperty("java.class.path"),
                        source.toString());
        assertThat(exitCode).as(complaints::toString).isZero();
        // A loader of a folder holds nothing open, and must outlive this call to load the examples' own classes.
        return new URLClassLoader(new URL[] {folder.toUri().toURL()}, Horovod.class.getClassLoader()).loadClass("Page");
    }

    private static void run(Class<?> page, Snippet snippet, Path directory) throws NoSuchMethodException {
        Method example = page.getMethod(snippet.methodName(), Horovod.class, Path.class, BiConsumer.class);
        InProcessJob.run(RANK_COUNT, hvd -> {
            BiConsumer<Object, String> claims = (value, shown) -> {
                String[] byRank = shown.split(" \\| ");
                assertThat(show(value))
                        .as("rank %d, in the block at line %d", hvd.rank(), snippet.line())
                        .isEqualTo(byRank.length == 1 ? shown : byRank[hvd.rank()]);
            };
            example.invoke(null, hvd, directory, claims);
        });
    }

    private static String show(Object value) {
        if (value instanceof Tensor tensor) {
            return tensor.dataType().isFloatingPoint()
                    ? Arrays.toString(tensor.toDoubleArray())
                    : Arrays.toString(tensor.toLongArray());
        }
        if (value instanceof List<?> list) {
            return list.stream().map(PagesIT::show).toList().toString();
        }
        // Only deepToString takes an array of any primitive type.
        String bracketed = Arrays.deepToString(new Object[] {value});
        return bracketed.substring(1, bracketed.length() - 1);
    }
}
