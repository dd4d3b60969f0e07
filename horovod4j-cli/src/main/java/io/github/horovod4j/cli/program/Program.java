package io.github.horovod4j.cli.program;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** What every rank runs. Its command line may differ from host to host. */
public sealed interface Program {
    List<String> command(Jvm.Host host, int ranksOnHost);

    /** Any command. It runs as written. */
    record Plain(List<String> words) implements Program {
        @Override
        public List<String> command(Jvm.Host host, int ranksOnHost) {
            return words;
        }
    }

    /**
     * A program in a JVM of our making.
     *
     * @param options the user's, for the JVM
     * @param classPath the user's additions
     */
    record Java(JavaProgram program, List<String> options, List<String> classPath, List<String> arguments)
            implements Program {
        /** Returns a program that came with this command. */
        public static Java bundled(Class<?> main, List<String> arguments) {
            return new Java(JavaProgram.bundled(main.getName()), List.of(), List.of(), arguments);
        }

        @Override
        public List<String> command(Jvm.Host host, int ranksOnHost) {
            return new Jvm(host, ranksOnHost, options, classPath).command(program, arguments);
        }

        public boolean isSource() {
            return program.main().endsWith(".java");
        }

        /** Returns the jars, class folders and source file that a host needs. */
        public List<Path> files() throws IOException {
            List<Path> files = new ArrayList<>(wholeClassPath());
            if (isSource()) {
                files.add(Path.of(program.main()));
            }
            return files;
        }

        /** Returns this program for a host that has each of its {@link #files} at another path. */
        public Java relocated(UnaryOperator<Path> places) throws IOException {
            String main = isSource() ? places.apply(Path.of(program.main())).toString() : program.main();
            List<String> entries =
                    wholeClassPath().stream().map(places).map(Path::toString).toList();
            return new Java(
                    new JavaProgram(main, entries, List.of(), program.options()), options, List.of(), arguments);
        }

        private List<Path> wholeClassPath() throws IOException {
            return ClassPath.resolve(Stream.of(program.ownClassPath(), classPath, program.libraryClassPath())
                    .flatMap(List::stream)
                    .toList());
        }
    }
}
