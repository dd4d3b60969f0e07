package io.github.horovod4j.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files with types that are no {@link DataType}. */
class SafetensorsTypesTest {
    @TempDir
    Path folder;

    /** Writes the tensor "odd", and after it "plain", which holds 7. */
    private Path fileWith(String dtype, int count, byte[] data) throws IOException {
        byte[] json = ("{'odd':{'dtype':'" + dtype + "','shape':[" + count + "],'data_offsets':[0," + data.length
                        + "]},'plain':{'dtype':'I8','shape':[],'data_offsets':[" + data.length + ","
                        + (data.length + 1) + "]}}")
                .replace('\'', '"')
                .getBytes(UTF_8);
        ByteBuffer bytes =
                ByteBuffer.allocate(Long.BYTES + json.length + data.length + 1).order(ByteOrder.LITTLE_ENDIAN);
        bytes.putLong(json.length).put(json).put(data).put((byte) 7);
        return Files.write(folder.resolve("file"), bytes.array());
    }

    /** The sample is from scripts/check-safetensors: all 256 patterns, and what PyTorch makes of them. */
    @ParameterizedTest
    @ValueSource(strings = {"e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"})
    void everyFloatOfEightBitsIsReadAsPyTorchReadsIt(String kind) throws Exception {
        Map<String, Tensor> tensors = Safetensors.read(Samples.stored("widened.safetensors"));

        assertThat(tensors.get("float8_" + kind)).hasToString("FLOAT32[16, 16]");
        assertThat(tensors.get("float8_" + kind).toFloatArray())
                .isEqualTo(tensors.get("float8_" + kind + ".expected").toFloatArray());
    }

    @ParameterizedTest
    @CsvSource({
        "U16, feff, INT32, 65534",
        "U32, feffffff, INT64, 4294967294",
        "U64, feffffffffffff7f, INT64, 9223372036854775806",
        "F8_E4M3, fe, FLOAT32, -448"
    })
    void aWidenedTensorKeepsItsValueThroughAWrite(String dtype, String hex, DataType type, long value)
            throws IOException {
        Path copy = folder.resolve("copy");
        Safetensors.write(
                copy, Safetensors.read(fileWith(dtype, 1, HexFormat.of().parseHex(hex))));

        Map<String, Tensor> tensors = Safetensors.read(copy);
        assertThat(tensors.get("odd").dataType()).isEqualTo(type);
        assertThat(tensors.get("odd").getLong(0)).isEqualTo(value);
        assertThat(tensors.get("plain").getLong(0)).isEqualTo(7);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 200_001})
    void aTensorOfAnySizeIsWidened(int count) throws IOException {
        int[] values = new Random(1).ints(count, 0, 1 << 16).toArray();
        ByteBuffer data = ByteBuffer.allocate(2 * count).order(ByteOrder.LITTLE_ENDIAN);
        IntStream.of(values).forEach(value -> data.putShort((short) value));

        assertThat(Safetensors.read(fileWith("U16", count, data.array()))
                        .get("odd")
                        .toIntArray())
                .isEqualTo(values);
    }

    @ParameterizedTest
    @CsvSource({"C64, 1, 0000803f0000803f", "F4, 2, 21", "F6_E2M3, 4, 010203", "X9, 1, 01", "U64, 1, 0000000000000080"})
    void anUnreadableTensorFailsWheneverItsValueIsAskedFor(String dtype, int count, String hex) throws IOException {
        Path file = fileWith(dtype, count, HexFormat.of().parseHex(hex));
        Map<String, Tensor> tensors = Safetensors.read(file);

        assertThat(tensors.get("plain").getLong(0)).isEqualTo(7);
        assertThat(tensors.get("absent")).isNull();
        assertThat(tensors.keySet()).containsExactly("odd", "plain");
        assertThat(tensors.containsKey("odd")).isTrue();
        assertThat(tensors.toString()).isEqualTo("{odd=null, plain=INT8[]}");
        assertThat(Safetensors.readMetadata(file)).isEmpty();
        for (ThrowingCallable use : List.<ThrowingCallable>of(
                () -> tensors.get("odd"),
                () -> tensors.getOrDefault("odd", Tensor.wrap(new int[1])),
                () -> tensors.forEach((name, tensor) -> {}),
                () -> List.copyOf(tensors.values()),
                () -> new HashMap<>(tensors),
                () -> Map.copyOf(tensors),
                () -> Safetensors.write(folder.resolve("copy"), tensors))) {
            assertThatThrownBy(use)
                    .isInstanceOf(CheckpointException.class)
                    .hasMessageContainingAll(file.toString(), "\"odd\"", "of type " + dtype, "remove it");
        }
        assertThat(Samples.namesIn(folder)).containsExactly("file");
    }

    @Test
    void anUnreadableTensorCanBeRemovedOrReplaced() throws IOException {
        Path file = fileWith("C64", 1, new byte[8]);
        Map<String, Tensor> removed = Safetensors.read(file);
        Map<String, Tensor> filtered = Safetensors.read(file);
        Map<String, Tensor> replaced = Safetensors.read(file);

        assertThat(removed.remove("odd")).isNull();
        filtered.entrySet().removeIf(named -> named.getKey().equals("odd"));
        replaced.put("odd", Tensor.wrap(new float[2]));

        for (Map<String, Tensor> tensors : List.of(removed, filtered, replaced)) {
            Safetensors.write(file, tensors);
            assertThat(Safetensors.read(file)).containsOnlyKeys(tensors.keySet());
            assertThat(tensors).isEqualTo(new HashMap<>(tensors)).hasSameHashCodeAs(new HashMap<>(tensors));
        }
        assertThat(removed).containsOnlyKeys("plain");
        assertThat(filtered).containsOnlyKeys("plain");
        assertThat(replaced).containsOnlyKeys("odd", "plain");
    }

    @Test
    void theMapCanBeEditedThroughItsViews() throws IOException {
        Map<String, Tensor> tensors = Safetensors.read(fileWith("C64", 1, new byte[8]));

        tensors.keySet().retainAll(List.of("plain"));
        tensors.replaceAll((name, tensor) -> Tensor.wrap(new long[] {tensor.getLong(0) + 1}));

        assertThat(tensors.get("odd")).isNull();
        assertThat(tensors.get("plain").getLong(0)).isEqualTo(8);
    }

    @Test
    void anUnreadableTensorOfAShardNamesThatShard() throws IOException {
        Path shard = fileWith("C64", 1, new byte[8]);
        Map<String, Tensor> tensors = Safetensors.read(Files.writeString(
                folder.resolve("index.json"), "{\"weight_map\":{\"odd\":\"file\",\"plain\":\"file\"}}"));

        assertThat(tensors.get("plain").getLong(0)).isEqualTo(7);
        assertThatThrownBy(() -> tensors.get("odd")).hasMessageContainingAll(shard.toString(), "C64");
    }
}
