package io.github.horovod4j.checkpoint;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.horovod4j.internal.checkpoint.DurableFiles;
import io.github.horovod4j.internal.checkpoint.FormatException;
import io.github.horovod4j.internal.checkpoint.Header;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32;

/** What makes a safetensors file a checkpoint of format 1. It is described in docs/checkpoints.md. */
final class Format {
    private static final String RESERVED_PREFIX = "horovod4j.";
    private static final String VERSION = "1";
    private static final String VERSION_KEY = RESERVED_PREFIX + "format";
    private static final String CHECKSUM_KEY = RESERVED_PREFIX + "crc32";
    private static final String GENERATION_KEY = RESERVED_PREFIX + "generation";
    private static final String STEP_KEY = RESERVED_PREFIX + "step";
    private static final String STATE_KEY = RESERVED_PREFIX + "state";
    private static final String STATE_VERSION = "2";
    private static final String BLANK_CHECKSUM = "00000000";

    /** Where the checksum's digits lie in the file. */
    private static final int CHECKSUM_START_BYTES = Long.BYTES
            + ("{\"__metadata__\":{\"" + VERSION_KEY + "\":\"" + VERSION + "\",\"" + CHECKSUM_KEY + "\":\"").length();

    /** Found without parsing, since a later format may hold what this one cannot parse. */
    private static final Pattern STATED_VERSION =
            Pattern.compile(Pattern.quote('"' + VERSION_KEY + '"') + " *: *\"([1-9][0-9]*)\"");

    private static final int MAX_SEARCHED_BYTES = 1 << 18;

    private Format() {}

    static Map<String, String> metadataOf(long generation, long step, Map<String, String> metadata) {
        Map<String, String> all = new LinkedHashMap<>();
        all.put(VERSION_KEY, VERSION);
        all.put(CHECKSUM_KEY, BLANK_CHECKSUM);
        all.put(GENERATION_KEY, String.valueOf(generation));
        all.put(STEP_KEY, String.valueOf(step));
        Header.DEFAULT_METADATA.forEach((key, value) -> {
            if (metadata.keySet().stream().noneMatch(key::equals)) {
                all.put(key, value);
            }
        });
        all.put(STATE_KEY, STATE_VERSION);
        metadata.forEach((key, value) -> {
            if (key != null && key.startsWith(RESERVED_PREFIX)) {
                throw new IllegalArgumentException("The metadata key \"" + key + "\" has a reserved prefix.");
            }
            all.put(key, value);
        });
        return all;
    }

    /** Returns what follows the last reserved key, which leaves out the defaults. */
    static Map<String, String> usersMetadataOf(Header header) {
        Map<String, String> metadata = new LinkedHashMap<>();
        header.metadata().forEach((key, value) -> {
            if (key.startsWith(RESERVED_PREFIX)) {
                metadata.clear();
            } else {
                metadata.put(key, value);
            }
        });
        return metadata;
    }

    /** Tells whether it was written before optimizers and trainers had all of today's state. */
    static boolean needsMigration(Header header) {
        return !header.metadata().containsKey(STATE_KEY);
    }

    static void write(FileChannel file, Map<String, String> metadata, Map<String, Tensor> tensors) throws IOException {
        CRC32 checksum = new CRC32();
        Header.writeFile(metadata, tensors, bytes -> {
            checksum.update(bytes.duplicate());
            DurableFiles.writeFully(file, bytes);
        });
        DurableFiles.writeFully(file.position(CHECKSUM_START_BYTES), US_ASCII.encode(digitsOf(checksum)));
    }

    /** Reads the whole file. Throws {@link FormatException} for damage, and another exception for a newer format. */
    static Header verify(FileChannel file, long generation, long step) throws IOException {
        Matcher version = STATED_VERSION.matcher(US_ASCII.decode(startOf(file, MAX_SEARCHED_BYTES)));
        if (version.find() && !version.group(1).equals(VERSION)) {
            throw new IOException("it has format " + version.group(1) + ", and this release of horovod4j reads format "
                    + VERSION + ". Use a newer release");
        }
        Header header = Header.read(file);
        Map<String, String> metadata = header.metadata();
        if (!VERSION.equals(metadata.get(VERSION_KEY)) || !metadata.containsKey(CHECKSUM_KEY)) {
            throw new FormatException("it has no " + VERSION_KEY + " and " + CHECKSUM_KEY + " in its metadata");
        }
        String found = checksumOf(file);
        if (!found.equals(metadata.get(CHECKSUM_KEY))) {
            throw new FormatException(
                    "it is corrupt, with the checksum " + found + " in place of " + metadata.get(CHECKSUM_KEY));
        }
        if (!String.valueOf(generation).equals(metadata.get(GENERATION_KEY))
                || !String.valueOf(step).equals(metadata.get(STEP_KEY))) {
            throw new FormatException("it was renamed, and holds step " + metadata.get(STEP_KEY) + " of generation "
                    + metadata.get(GENERATION_KEY));
        }
        return header;
    }

    /** Returns the file's first bytes, up to the end of its checksum. They tell it from a replacement. */
    static ByteBuffer stampOf(FileChannel file) throws IOException {
        return startOf(file, CHECKSUM_START_BYTES + BLANK_CHECKSUM.length());
    }

    private static String checksumOf(FileChannel file) throws IOException {
        CRC32 checksum = new CRC32();
        DurableFiles.scan(file, 0, CHECKSUM_START_BYTES, checksum::update);
        checksum.update(BLANK_CHECKSUM.getBytes(US_ASCII));
        DurableFiles.scan(file, CHECKSUM_START_BYTES + (long) BLANK_CHECKSUM.length(), file.size(), checksum::update);
        return digitsOf(checksum);
    }

    private static ByteBuffer startOf(FileChannel file, int maxBytes) throws IOException {
        return DurableFiles.read(file, 0, ByteBuffer.allocate((int) Math.min(maxBytes, file.size())));
    }

    private static String digitsOf(CRC32 checksum) {
        return HexFormat.of().toHexDigits((int) checksum.getValue());
    }
}
