package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.testing.manual.Page;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/** The program that the manual calls {@code Train}, in each form that a page speaks of. It is the README's. */
final class ReadersProject {
    private ReadersProject() {}

    /** Returns what a rank prints when it has trained. */
    static String lastWords(int rank) {
        return "rank " + rank + " learnt y = 3x";
    }

    /** Writes {@code Train.java}, {@code train.jar}, and the {@code target/classes} of a Maven project. */
    static void writeTo(Path folder) throws IOException {
        String source =
                Page.read(Path.of("README.md")).blocks("java").get(0).code().replace("class Fit", "class Train");
        Path scratch = Files.createTempDirectory(folder, "scratch");

        compile(Files.writeString(folder.resolve("Train.java"), source), scratch);
        run("jar", "-cfe", folder.resolve("train.jar"), "Train", "-C", scratch, "Train.class");

        Path packaged = Files.writeString(scratch.resolve("Train.java"), "package com.example;\n" + source);
        compile(packaged, folder.resolve("target/classes"));
    }

    private static void compile(Path source, Path classes) {
        run("javac", "-proc:none", "-cp", System.getProperty("java.class.path"), "-d", classes, source);
    }

    private static void run(String tool, Object... arguments) {
        String[] words = Stream.of(arguments).map(Object::toString).toArray(String[]::new);
        assertThat(ToolProvider.findFirst(tool).orElseThrow().run(System.out, System.err, words))
                .as("the exit code of %s", tool)
                .isZero();
    }
}
