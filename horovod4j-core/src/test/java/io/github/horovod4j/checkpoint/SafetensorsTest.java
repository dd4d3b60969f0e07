package io.github.horovod4j.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SafetensorsTest {
    @TempDir
    Path folder;

    @Test
    void readsAFileThatThePythonLibraryWrote() throws Exception {
        Samples.assertOfEveryKind(Safetensors.read(Samples.stored("from-python.safetensors")));
    }

    @Test
    void readsWhatItWrote() throws IOException {
        Safetensors.write(folder.resolve("file"), Samples.ofEveryKind());

        Samples.assertOfEveryKind(Safetensors.read(folder.resolve("file")));
        assertThat(Samples.namesIn(folder)).containsExactly("file");
    }

    @Test
    void theFormatIsPyTorchsUnlessAnotherIsGiven() {
        Path file = folder.resolve("file");

        Safetensors.write(file, Samples.weights(1));
        assertThat(Safetensors.readMetadata(file)).isEqualTo(Map.of("format", "pt"));

        Safetensors.write(file, Samples.weights(1), Map.of("note", "\"\u00e9\"\n"));
        assertThat(Safetensors.readMetadata(file)).isEqualTo(Map.of("format", "pt", "note", "\"\u00e9\"\n"));

        Safetensors.write(file, Samples.weights(1), Map.of("format", "mlx"));
        assertThat(Safetensors.readMetadata(file)).isEqualTo(Map.of("format", "mlx"));
    }

    @Test
    void readsTheMetadataThatPythonWrote() throws Exception {
        assertThat(Safetensors.readMetadata(Samples.stored("from-python.safetensors")))
                .isEqualTo(Map.of("format", "np"));
    }

    @Test
    void metadataThatAFileCannotHoldIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Safetensors.write(
                        folder.resolve("file"), Samples.weights(1), Collections.singletonMap("format", null)));
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aFolderIsRefusedWithWhatToGive() {
        assertThatThrownBy(() -> Safetensors.read(folder))
                .isInstanceOf(CheckpointException.class)
                .hasMessageContainingAll(folder.toString(), "is a folder", "index.json");
    }

    @Test
    void aLargeBigEndianTensorKeepsItsValues() {
        int[] values = new Random(1).ints(200_001).toArray();
        Tensor bigEndian = Tensor.wrap(ByteBuffer.allocate(4 * values.length), DataType.INT32, values.length);

        Safetensors.write(folder.resolve("file"), Map.of("x", bigEndian.copyFrom(Tensor.wrap(values))));

        assertThat(Safetensors.read(folder.resolve("file")).get("x").toIntArray())
                .isEqualTo(values);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            [] | malformed
            {'a':{'dtype':'I8','shape':[4],'data_offsets':[0,4]}} x | malformed
            {'a':{'dtype':'I8','shape':[-4],'data_offsets':[0,4]}} | negative dimension
            {'a':{'dtype':'I8','shape':[4294967296,4294967296],'data_offsets':[0,4]}} | too many elements
            {'a':{'dtype':'I8','shape':[9000000000],'data_offsets':[0,9000000000]}} | cut short
            {'a':{'dtype':'I8','shape':[3],'data_offsets':[0,3]}} | too long
            {'a':{'dtype':'I8','shape':[3],'data_offsets':[1,4]}} | overlap or leave a gap
            {'a':{'dtype':'I8','shape':[3],'data_offsets':[0,4]}} | do not fit INT8[3]
            {'a':{'dtype':'U32','shape':[2],'data_offsets':[0,4]}} | do not fit U32[2]
            {'a':{'dtype':'X9','shape':[1],'data_offsets':[4,0]}} | do not fit X9[1]
            {'a':{'dtype':'X9','shape':[1],'data_offsets':[0,5]}} | cut short
            {'a':{'dtype':'I8','data_offsets':[0,4]}} | lacks
            {'a':null} | lacks
            {'a':{'dtype':'I8','shape':[null],'data_offsets':[0,4]}} | malformed
            {'a':{'dtype':'I8','shape':[4.5],'data_offsets':[0,4]}} | malformed
            {'a':{'dtype':'I8','shape':[],'data_offsets':[0,1]},'a':{'dtype':'I8','shape':[],'data_offsets':[1,2]}}|two
            """)
    void aMalformedFileIsRefusedWithTheReason(String header, String reason) throws IOException {
        byte[] json = header.replace('\'', '"').getBytes(UTF_8);
        ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES + json.length + 4).order(ByteOrder.LITTLE_ENDIAN);
        Path file = Files.write(
                folder.resolve("file"), bytes.putLong(json.length).put(json).array());

        assertThatThrownBy(() -> Safetensors.read(file))
                .isInstanceOf(CheckpointException.class)
                .hasMessageContainingAll(file.toString(), reason);
    }

    @Test
    void namesThatAFileCannotHoldAreRefused() {
        for (String name : new String[] {"__metadata__", "\ud83d"}) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> Safetensors.write(folder.resolve("file"), Map.of(name, Tensor.wrap(new int[1]))));
        }
    }
}
