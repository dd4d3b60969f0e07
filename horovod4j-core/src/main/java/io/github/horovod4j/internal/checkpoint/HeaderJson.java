package io.github.horovod4j.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.JsonWriter;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.text.Words;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.LongStream;

/** Writes and reads a header as JSON. */
final class HeaderJson {
    private static final String TYPE_KEY = "dtype";
    private static final String SHAPE_KEY = "shape";
    private static final String OFFSETS_KEY = "data_offsets";

    private HeaderJson() {}

    /** Writes the metadata first, in its map's order and with no spaces. */
    static byte[] write(Header header) throws IOException {
        StringWriter text = new StringWriter();
        try (JsonWriter json = new JsonWriter(text)) {
            json.beginObject().name(Header.METADATA_KEY).beginObject();
            for (Map.Entry<String, String> item : header.metadata().entrySet()) {
                json.name(item.getKey()).value(item.getValue());
            }
            json.endObject();
            for (Map.Entry<String, TensorEntry> named : header.entries().entrySet()) {
                TensorEntry entry = named.getValue();
                json.name(named.getKey()).beginObject().name(TYPE_KEY).value(entry.dtype());
                writeNumbers(json.name(SHAPE_KEY), entry.shape().toArray());
                writeNumbers(json.name(OFFSETS_KEY), entry.startBytes(), entry.endBytes());
                json.endObject();
            }
            json.endObject();
        }
        return text.toString().getBytes(UTF_8);
    }

    private static void writeNumbers(JsonWriter json, long... numbers) throws IOException {
        json.beginArray();
        for (long number : numbers) {
            json.value(number);
        }
        json.endArray();
    }

    static Header read(ByteBuffer bytes) throws FormatException {
        Header header = new Header(new LinkedHashMap<>(), new LinkedHashMap<>());
        try (JsonReader json =
                new JsonReader(new StringReader(UTF_8.newDecoder().decode(bytes).toString()))) {
            json.setStrictness(Strictness.STRICT);
            json.beginObject();
            while (json.hasNext()) {
                String name = json.nextName();
                if (name.equals(Header.METADATA_KEY)) {
                    readMetadata(json, header.metadata());
                } else if (header.entries().put(name, readEntry(json, name)) != null) {
                    throw new FormatException("it has two tensors named \"" + name + "\"");
                }
            }
            json.endObject();
            if (json.peek() != JsonToken.END_DOCUMENT) {
                throw new FormatException("its header has text after the JSON");
            }
            return header;
        } catch (FormatException e) {
            throw e;
        } catch (IOException | IllegalStateException | IllegalArgumentException e) {
            throw new FormatException("its header is malformed ("
                    + Words.reason(e).lines().findFirst().orElse("") + ")");
        }
    }

    private static void readMetadata(JsonReader json, Map<String, String> metadata) throws IOException {
        if (json.peek() == JsonToken.NULL) {
            json.nextNull();
            return;
        }
        json.beginObject();
        while (json.hasNext()) {
            metadata.put(json.nextName(), json.nextString());
        }
        json.endObject();
    }

    private static TensorEntry readEntry(JsonReader json, String name) throws IOException {
        String typeName = null;
        long[] shape = null;
        long[] offsets = {};
        json.beginObject();
        while (json.hasNext()) {
            switch (json.nextName()) {
                case TYPE_KEY -> typeName = json.nextString();
                case SHAPE_KEY -> shape = readNumbers(json);
                case OFFSETS_KEY -> offsets = readNumbers(json);
                default -> json.skipValue();
            }
        }
        json.endObject();
        if (typeName == null || shape == null || offsets.length != 2) {
            throw new FormatException("\"" + name + "\" lacks a dtype, a shape or two data_offsets");
        }
        TensorEntry entry = new TensorEntry(typeName, Shape.of(shape), offsets[0], offsets[1]);
        // Only its offsets tell the size of a tensor whose type we do not know.
        Dtype known = Dtype.named(typeName);
        boolean fits = known == null || entry.equals(TensorEntry.of(known, entry.shape(), offsets[0]));
        if (offsets[0] < 0 || offsets[1] < offsets[0] || !fits) {
            throw new FormatException("the data_offsets of \"" + name + "\" do not fit " + entry.form());
        }
        return entry;
    }

    private static long[] readNumbers(JsonReader json) throws IOException {
        LongStream.Builder numbers = LongStream.builder();
        json.beginArray();
        while (json.hasNext()) {
            numbers.add(json.nextLong());
        }
        json.endArray();
        return numbers.build().toArray();
    }
}
