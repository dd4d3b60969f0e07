package io.github.horovod4j.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.MalformedJsonException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/**
 * The {@code index.json} of a sharded model.
 *
 * @param metadata its own, where a value that is no string is its JSON
 * @param weightMap the shard of each tensor
 */
public record ShardIndex(Map<String, String> metadata, Map<String, Path> weightMap) {
    /** Any JSON file counts, since a variant's index has a name like {@code model.safetensors.index.fp16.json}. */
    public static boolean isIndex(Path file) {
        return file.toString().toLowerCase(Locale.ROOT).endsWith(".json");
    }

    public static ShardIndex read(Path file) throws IOException {
        if (!(parse(file) instanceof JsonObject root && root.get("weight_map") instanceof JsonObject weightMap)) {
            throw new FormatException("it has no \"weight_map\" object. Give the model's *.safetensors.index.json");
        }
        ShardIndex index = new ShardIndex(new LinkedHashMap<>(), new LinkedHashMap<>());
        if (root.get("metadata") instanceof JsonObject metadata) {
            metadata.asMap()
                    .forEach((key, value) ->
                            index.metadata.put(key, value.isJsonPrimitive() ? value.getAsString() : value.toString()));
        }
        for (Map.Entry<String, JsonElement> named : weightMap.entrySet()) {
            index.weightMap.put(named.getKey(), file.resolveSibling(shardOf(named.getKey(), named.getValue())));
        }
        return index;
    }

    private static JsonElement parse(Path file) throws IOException {
        try (InputStream bytes = new BufferedInputStream(Files.newInputStream(file));
                JsonReader json = new JsonReader(
                        new InputStreamReader(bytes, charsetOf(bytes).newDecoder()))) {
            json.setStrictness(Strictness.STRICT);
            JsonElement root = JsonParser.parseReader(json);
            if (!root.isJsonNull() && json.peek() != JsonToken.END_DOCUMENT) {
                throw new MalformedJsonException("text follows it");
            }
            return root;
        } catch (JsonParseException | MalformedJsonException | CharacterCodingException e) {
            boolean isMiscoded =
                    e instanceof CharacterCodingException || e.getCause() instanceof CharacterCodingException;
            String reason = isMiscoded ? "it is neither UTF-8 nor UTF-16" : FormatException.reasonOf(e);
            throw new FormatException("it is not valid JSON (" + reason + "). Correct it, or download it again");
        }
    }

    /** Windows PowerShell saves UTF-16, whose byte order mark cannot begin UTF-8. Gson skips that of UTF-8. */
    private static Charset charsetOf(InputStream bytes) throws IOException {
        bytes.mark(1);
        int first = bytes.read();
        bytes.reset();
        return first >= 0xfe ? UTF_16 : UTF_8;
    }

    /** Judges the name and not where it leads: in Hugging Face's cache every file is a link out of its folder. */
    private static Path shardOf(String tensor, JsonElement value) throws FormatException {
        String problem = "which is no file's name";
        try {
            if (value instanceof JsonPrimitive name && name.isString()) {
                Path shard = Path.of(name.getAsString()).normalize();
                if (shard.getRoot() != null || shard.startsWith("..")) {
                    problem = "which leaves the index's folder";
                } else if (!shard.toString().isEmpty()) {
                    return shard;
                }
            }
        } catch (InvalidPathException e) {
            problem += " (" + e.getReason() + ")";
        }
        throw new FormatException("it puts \"" + tensor + "\" in " + value + ", " + problem
                + ". Keep the shards beside the index, and list them by their names");
    }
}
