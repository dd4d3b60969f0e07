package io.github.horovod4j.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SafetensorsShardsTest {
    private static final String INDEX = """
            {
              "metadata": {"total_size": 12, "by": "me", "tied": ["a", "b"]},
              "weight_map": {"a": "one", "b": "two", "\u00e9": "one"}
            }
            """;
    private static final Map<String, Long> MODEL = Map.of("a", 1L, "b", 2L, "\u00e9", 3L);

    @TempDir
    Path root;

    private Path folder;
    private Path index;

    @BeforeEach
    void writeModel() throws IOException {
        folder = Files.createDirectory(root.resolve("model"));
        index = Files.writeString(folder.resolve("model.safetensors.index.json"), INDEX);
        Safetensors.write(folder.resolve("one"), Map.of("a", holding(1), "\u00e9", holding(3)));
        Safetensors.write(folder.resolve("two"), Map.of("b", holding(2)));
    }

    private static Tensor holding(int value) {
        return Tensor.wrap(new int[] {value});
    }

    private static Map<String, Long> valuesOf(Path index) {
        return Safetensors.read(index).entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, named -> named.getValue().getLong(0)));
    }

    private void assertRefused(String... words) {
        assertThatThrownBy(() -> Safetensors.read(index))
                .isInstanceOf(CheckpointException.class)
                .hasMessageContaining(index.toString())
                .hasMessageContainingAll(words)
                .hasMessageNotContaining("JsonReader");
    }

    @ParameterizedTest
    @ValueSource(strings = {"model.safetensors.index.json", "index.json", "model.safetensors.index.fp16.json"})
    void readsEveryShard(String name) throws IOException {
        assertThat(valuesOf(Files.move(index, folder.resolve(name)))).isEqualTo(MODEL);
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aByteOrderMarkAndWindowsLineEndsChangeNothing(String charset) throws IOException {
        Files.writeString(index, "\ufeff" + INDEX.replace("\n", "\r\n"), Charset.forName(charset));

        assertThat(valuesOf(index)).isEqualTo(MODEL);
    }

    @Test
    void theMetadataIsTheIndexsOwn() {
        assertThat(Safetensors.readMetadata(index))
                .isEqualTo(Map.of("total_size", "12", "by", "me", "tied", "[\"a\",\"b\"]"));
    }

    @Test
    void followsTheLinksOfHuggingFacesCache() throws IOException {
        Path blobs = Files.createDirectory(root.resolve("blobs"));
        for (String name : Samples.namesIn(folder)) {
            Path blob = Files.move(folder.resolve(name), blobs.resolve(Integer.toHexString(name.hashCode())));
            Files.createSymbolicLink(folder.resolve(name), folder.relativize(blob));
        }
        assertThat(valuesOf(index)).isEqualTo(MODEL);

        Files.delete(folder.resolve("two").toRealPath());
        assertRefused(folder.resolve("two") + " is a link to a missing file");
    }

    @Test
    void aShardMayLieInASubfolder() throws IOException {
        Files.move(
                folder.resolve("two"),
                Files.createDirectory(folder.resolve("sub")).resolve("two"));
        Files.writeString(index, INDEX.replace("two", "./sub/two"));

        assertThat(valuesOf(index)).isEqualTo(MODEL);
    }

    @Test
    void theIndexChoosesBetweenShardsAndLosesNoTensor() {
        Safetensors.write(folder.resolve("two"), Map.of("a", holding(9), "b", holding(2), "unlisted", holding(4)));

        assertThat(valuesOf(index)).containsAllEntriesOf(MODEL).containsEntry("unlisted", 4L);
    }

    @Test
    void anUnlistedTensorInTwoShardsIsRefused() throws IOException {
        Safetensors.write(folder.resolve("two"), Map.of("b", holding(2), "\u00e9", holding(9)));
        Files.writeString(index, "{\"weight_map\": {\"a\": \"one\", \"b\": \"two\"}}");

        assertRefused("\"\u00e9\" is in both " + folder.resolve("one") + " and " + folder.resolve("two"));
    }

    @Test
    void aDamagedShardIsNamed() throws IOException {
        Files.writeString(folder.resolve("two"), "a pointer to a large file");

        assertRefused(folder.resolve("two").toString(), "of another format");
    }

    @Test
    void aShardOutsideTheFolderIsRefusedThoughItExists() throws IOException {
        Path outside = Files.move(folder.resolve("two"), root.resolve("two"));
        for (String name : new String[] {"../two", "sub/../../two", outside.toString()}) {
            Files.writeString(index, INDEX.replace("two", name));

            assertRefused("\"b\"", name, "leaves the index's folder");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'weight_map':{'a':'one','b':'three'}} | three is missing
            {'weight_map':{'a':'two','b':'two'}} | which has no such tensor
            {'weight_map':{'a':1}} | no file's name
            {'weight_map':{'a':null}} | no file's name
            {'weight_map':{'a':''}} | no file's name
            {'weight_map':{'a':'\\u0000'}} | no file's name
            {'weight_map':[]} | no "weight_map"
            {'model_type':'gpt2'} | no "weight_map"
            [] | no "weight_map"
            `` | no "weight_map"
            {'weight_map':{'a':'one' | not valid JSON
            {'weight_map':{'a':'one',}} | line 1 column
            {'weight_map':{'a':'one'}} x | malformed JSON at line 1
            """)
    void aWrongIndexIsRefusedWithTheReason(String json, String reason) throws IOException {
        Files.writeString(index, json.replace('\'', '"'));

        assertRefused(reason);
    }

    @Test
    void anIndexInAnotherEncodingIsRefused() throws IOException {
        Files.writeString(index, INDEX, StandardCharsets.ISO_8859_1);

        assertRefused("neither UTF-8 nor UTF-16");
    }

    @Test
    void anIndexIsNotOverwrittenWithTensors() {
        assertThatIllegalArgumentException().isThrownBy(() -> Safetensors.write(index, Safetensors.read(index)));

        assertThat(valuesOf(index)).isEqualTo(MODEL);
    }
}
