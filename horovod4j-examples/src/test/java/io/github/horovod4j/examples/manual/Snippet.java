package io.github.horovod4j.examples.manual;

import java.util.List;
import java.util.regex.Pattern;

/** A java block of a manual page, and the line where it starts. */
record Snippet(long line, String code) {
    private static final Pattern BLOCK = Pattern.compile("^```java\\R(.*?)^```", Pattern.MULTILINE | Pattern.DOTALL);
    private static final Pattern CLAIM = Pattern.compile("(\\w+)( = .*;) +// -> (.*)");

    static List<Snippet> allOf(String page) {
        return BLOCK.matcher(page)
                .results()
                .map(block ->
                        new Snippet(page.substring(0, block.start()).lines().count() + 1, block.group(1)))
                .toList();
    }

    boolean isImports() {
        return code.startsWith("import ");
    }

    String methodName() {
        return "line" + line;
    }

    /** Returns a method that runs the block, and passes each variable with an arrow comment to {@code claims}. */
    String asMethod() {
        String body = CLAIM.matcher(code).replaceAll("$1$2 claims.accept($1, \"$3\");");
        if (body.contains("// ->")) {
            throw new IllegalArgumentException("An arrow must follow a one-line assignment, in " + this);
        }
        return """
                public static void %s(Horovod hvd, java.nio.file.Path directory,
                        java.util.function.BiConsumer<Object, String> claims) throws Exception {
                %s}
                """.formatted(methodName(), body);
    }
}
