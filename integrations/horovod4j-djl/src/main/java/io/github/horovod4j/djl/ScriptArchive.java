package io.github.horovod4j.djl;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** A saved TorchScript module: a zip file with the source of each class, which declares its attributes. */
final class ScriptArchive implements AutoCloseable {
    /** A pickle begins with its protocol, and then names the class of its object. */
    private static final Pattern ROOT_CLASS = Pattern.compile("c(__torch__[^\n]*)\n([^\n]+)\n");

    /** An attribute whose name is no identifier, as in a Sequential, is declared in the second way. */
    private static final Pattern ATTRIBUTE =
            Pattern.compile("^  (?:(\\w+) : |__annotations__\\[\"(.+)\"] = )(\\S+)$", Pattern.MULTILINE);

    /**
     * A tensor that the module has registered as a buffer. Any other may differ by rank, as a batch's outputs do.
     *
     * @param expression TorchScript that gives it in a method of the root module
     */
    record Buffer(String name, String expression) {}

    private final ZipFile zip;
    private final String folder;
    private final String rootClass;

    ScriptArchive(Path file) throws IOException {
        zip = new ZipFile(file.toFile());
        String anyName = zip.entries().nextElement().getName();
        folder = anyName.substring(0, anyName.indexOf('/') + 1);
        Matcher root = ROOT_CLASS.matcher(read(folder + "data.pkl"));
        if (!root.find()) {
            zip.close();
            throw new IOException("It names no class of a module.");
        }
        rootClass = root.group(1) + "." + root.group(2);
    }

    /** Returns the buffers of the module and all below it. */
    List<Buffer> buffers() throws IOException {
        List<Buffer> buffers = new ArrayList<>();
        collect(rootClass, "", "self", buffers);
        return buffers;
    }

    private void collect(String className, String prefix, String owner, List<Buffer> buffers) throws IOException {
        Matcher declaration = declarationOf(className, read(entryOf(className)));
        if (!declaration.find()) {
            return;
        }
        String body = declaration.group();
        for (Matcher attribute = ATTRIBUTE.matcher(body); attribute.find(); ) {
            String name = Objects.requireNonNullElse(attribute.group(1), attribute.group(2));
            String type = attribute.group(3);
            String expression = "getattr(" + owner + ", \"" + name + "\")";
            if (type.equals("Tensor") && isBuffer(body, name)) {
                buffers.add(new Buffer(new String((prefix + name).getBytes(ISO_8859_1), UTF_8), expression));
            } else if (type.startsWith("__torch__.") && zip.getEntry(entryOf(type)) != null) {
                collect(type, prefix + name + ".", expression, buffers);
            }
        }
    }

    private static boolean isBuffer(String body, String name) {
        return body.lines().anyMatch(line -> line.startsWith("  __buffers__ = ") && line.contains('"' + name + '"'));
    }

    /** Writes a copy whose root module has one more method, which returns the buffers as a list. */
    void copyWithGetter(String methodName, List<Buffer> buffers, Path target) throws IOException {
        String source = read(entryOf(rootClass));
        int end = declarationOf(rootClass, source)
                .results()
                .findFirst()
                .orElseThrow()
                .end();
        String method = "  def " + methodName + "(self: " + rootClass + ") -> List[Tensor]:\n    return "
                + buffers.stream().map(Buffer::expression).toList() + "\n";
        try (ZipOutputStream out = new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(target)))) {
            out.setLevel(Deflater.NO_COMPRESSION);
            for (ZipEntry entry : Collections.list(zip.entries())) {
                out.putNextEntry(new ZipEntry(entry.getName()));
                if (entry.getName().equals(entryOf(rootClass))) {
                    out.write((source.substring(0, end) + method + source.substring(end)).getBytes(ISO_8859_1));
                } else {
                    zip.getInputStream(entry).transferTo(out);
                }
            }
        }
    }

    private static Matcher declarationOf(String className, String source) {
        String simpleName = Pattern.quote(className.substring(className.lastIndexOf('.') + 1));
        return Pattern.compile("^class " + simpleName + "\\(Module\\):\n(?:(?:[ )].*)?\n)*+", Pattern.MULTILINE)
                .matcher(source);
    }

    private String entryOf(String className) {
        return folder + "code/"
                + className.substring(0, className.lastIndexOf('.')).replace('.', '/') + ".py";
    }

    /** One character for each byte, so that what is written back is unchanged. */
    private String read(String name) throws IOException {
        return new String(zip.getInputStream(zip.getEntry(name)).readAllBytes(), ISO_8859_1);
    }

    @Override
    public void close() throws IOException {
        zip.close();
    }
}
