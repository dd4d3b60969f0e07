package io.github.horovod4j.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.Tensor;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;

/** What a file says of itself and of its tensors. */
public record Header(Map<String, String> metadata, Map<String, TensorEntry> entries) {
    /** Accelerate refuses metadata with no format or another one, and older transformers also a file with none. */
    public static final Map<String, String> DEFAULT_METADATA = Map.of("format", "pt");

    static final String METADATA_KEY = "__metadata__";

    /** Lays tensors out end to end. The widest types come first, so that every tensor is aligned. */
    public static Header of(Map<String, Tensor> tensors, Map<String, String> metadata) {
        metadata.forEach((key, value) -> {
            checkText(key);
            checkText(value);
        });
        tensors.forEach((name, tensor) -> {
            checkText(name);
            if (name.equals(METADATA_KEY) || tensor == null) {
                throw new IllegalArgumentException(
                        "The tensor \"" + name + "\" " + (tensor == null ? "is null." : "has a reserved name."));
            }
        });
        Comparator<Map.Entry<String, Tensor>> widestFirst =
                Comparator.comparingInt(named -> -named.getValue().dataType().bytes());
        Map<String, TensorEntry> entries = new LinkedHashMap<>();
        long startBytes = 0;
        for (Map.Entry<String, Tensor> named :
                tensors.entrySet().stream().sorted(widestFirst).toList()) {
            Tensor tensor = named.getValue();
            TensorEntry entry = TensorEntry.of(
                    Dtype.of(tensor.dataType()), Storage.of(tensor).shape(), startBytes);
            entries.put(named.getKey(), entry);
            startBytes = entry.endBytes();
        }
        return new Header(metadata, entries);
    }

    private static void checkText(String text) {
        if (text == null || !UTF_8.newEncoder().canEncode(text)) {
            throw new IllegalArgumentException("Names and metadata must be valid Unicode, and not null: " + text);
        }
    }

    /** Checks that the tensors fill the rest of the file, with no gap or overlap. */
    void checkCovers(long dataBytes) throws FormatException {
        long endBytes = 0;
        for (TensorEntry entry : entries.values().stream()
                .sorted(Comparator.comparingLong(TensorEntry::startBytes).thenComparingLong(TensorEntry::endBytes))
                .toList()) {
            if (entry.startBytes() != endBytes) {
                throw new FormatException("its tensors overlap or leave a gap, at byte " + endBytes + " of the data");
            }
            endBytes = entry.endBytes();
        }
        if (endBytes != dataBytes) {
            throw new FormatException((dataBytes < endBytes ? "it is cut short, with " : "it is too long, with ")
                    + dataBytes + " bytes of data in place of " + endBytes);
        }
    }
}
