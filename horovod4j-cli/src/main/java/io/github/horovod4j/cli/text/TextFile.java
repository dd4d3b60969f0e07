package io.github.horovod4j.cli.text;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.internal.text.Words;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.List;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * A small file that a person wrote, in UTF-8 or, after its byte-order mark, UTF-16.
 *
 * @param lines without their ends, whichever kind those were
 */
public record TextFile(Path path, List<String> lines) {
    private static final int MAX_BYTES = 2 << 20;
    private static final int MAX_QUOTED_CHARS = 60;

    public static TextFile read(Path path) {
        byte[] bytes;
        try (InputStream in = new FileInputStream(path.toFile())) {
            bytes = in.readNBytes(MAX_BYTES + 1);
        } catch (IOException e) {
            throw new CannotRunException("cannot read " + e.getMessage() + ".", e);
        }
        if (bytes.length > MAX_BYTES) {
            throw new CannotRunException(path + " is larger than 2 MiB. Is it the right file?");
        }
        StringWriter text = new StringWriter();
        try (Reader in = new UnicodeReader(new ByteArrayInputStream(bytes))) {
            in.transferTo(text);
        } catch (IOException e) {
            throw new CannotRunException(path + " is not text in UTF-8. Save it as that.", e);
        }
        return new TextFile(path, text.toString().replace('\u00A0', ' ').lines().toList());
    }

    /** Lines count from 1. */
    public CannotRunException errorAt(int line, String problem) {
        return new CannotRunException(path + ", line " + line + ": " + problem);
    }

    /** Quotes a user's text for a message, which stays one short line whatever the text holds. */
    public static String quote(String text) {
        String shown = Words.shortened(text, MAX_QUOTED_CHARS);
        return '"' + shown.replace('\t', ' ').replaceAll("\\p{Cc}", "?") + '"';
    }
}
