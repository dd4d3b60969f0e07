package io.github.horovod4j.examples.data;

import static io.github.horovod4j.examples.data.IdxFixture.TEST_IMAGES;
import static io.github.horovod4j.examples.data.IdxFixture.TEST_LABELS;
import static io.github.horovod4j.examples.data.IdxFixture.TRAIN_IMAGES;
import static io.github.horovod4j.examples.data.IdxFixture.TRAIN_LABELS;
import static io.github.horovod4j.examples.data.IdxFixture.gzip;
import static io.github.horovod4j.examples.data.IdxFixture.idx;
import static io.github.horovod4j.examples.data.IdxFixture.labels;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class IdxFolderTest {
    @TempDir
    Path folder;

    @BeforeEach
    void writeGoodFiles() throws IOException {
        IdxFixture.writeDataset(folder);
    }

    @ParameterizedTest(name = "{0}3-ubyte{1}, gzipped: {2}")
    @CsvSource({
        "-idx, '', false",
        "-idx, '', true",
        "-idx, .gz, true",
        "-idx, .gz, false",
        ".idx, '', false",
        ".idx, .gz, true"
    })
    void readsEitherSpellingAndTellsGzipByContent(String spelling, String suffix, boolean gzipped) throws Exception {
        for (String name : List.of(TRAIN_IMAGES, TRAIN_LABELS, TEST_IMAGES, TEST_LABELS)) {
            byte[] content = Files.readAllBytes(folder.resolve(name));
            Files.delete(folder.resolve(name));
            Files.write(folder.resolve(name.replace("-idx", spelling) + suffix), gzipped ? gzip(content) : content);
        }

        Dataset data = IdxFolder.read(folder);

        float[] pixels = new float[data.training().pixelsPerImage()];
        data.training().copyPixels(2, pixels);
        assertThat(pixels).containsExactly(new float[] {0.2f, 0.8f}, within(1e-6f));
        assertThat(data.training().label(2)).isEqualTo(4);
        assertThat(data.test().count()).isEqualTo(2);
        assertThat(data.test().label(0)).isEqualTo(9);
    }

    static Stream<Arguments> badFiles() throws IOException {
        byte[] wrongChecksum = gzip(labels(0, 9, 4));
        wrongChecksum[wrongChecksum.length - 8] ^= 1;
        return Stream.of(
                arguments(TRAIN_IMAGES, labels(0, 9, 4), "holds labels, not images. Check whether"),
                arguments(TEST_LABELS, idx(new int[] {2, 1, 1}, 0, 0), "holds images, not labels. Check whether"),
                arguments(TRAIN_IMAGES, "<html>404".getBytes(UTF_8), "is not an IDX file of images. Download"),
                arguments(TRAIN_LABELS, wrongChecksum, "is a damaged gzip file"),
                arguments(TRAIN_LABELS, idx(new int[] {3}, 0, 9, 4, 4), "is longer than its header says. Download"),
                arguments(TRAIN_LABELS, labels(9, 0), "has 2 labels, but " + TRAIN_IMAGES + " has 3 images. Take"),
                arguments(TRAIN_LABELS, labels(0, 10, 4), "has the label 10. Use"),
                arguments(TEST_LABELS, labels(0, 200), "has the label 200. Use"),
                arguments(TEST_IMAGES, idx(new int[] {2, 2, 1}, 0, 0, 0, 0), "has images of 2x1 pixels, but"),
                arguments(TEST_LABELS, labels(), "declares an implausible size, 0. Download"),
                arguments(TEST_LABELS, idx(new int[] {-1}), "declares an implausible size, 4294967295."),
                arguments(TEST_IMAGES, idx(new int[] {1, 30_000, 30_000}), "declares an implausible size"),
                arguments(TEST_IMAGES, idx(new int[] {2_000_000_000, 28, 28}), "declares an implausible size"),
                arguments(TEST_LABELS, idx(new int[] {Integer.MAX_VALUE}), "declares 2147483647 bytes, more than"));
    }

    @ParameterizedTest(name = "{0} {2}")
    @MethodSource("badFiles")
    void namesABadFileAndTheRemedy(String name, byte[] content, String complaint) throws IOException {
        assertRefused(folder, Files.write(folder.resolve(name), content), complaint);
    }

    @ParameterizedTest(name = "gzipped: {0}")
    @ValueSource(booleans = {false, true})
    void refusesAFileCutAtAnyByte(boolean gzipped) throws IOException {
        Path file = folder.resolve(TRAIN_IMAGES);
        byte[] whole = gzipped ? gzip(Files.readAllBytes(file)) : Files.readAllBytes(file);
        for (int length = 0; length < whole.length; length++) {
            Files.write(file, Arrays.copyOf(whole, length));
            assertRefused(folder, file, "is cut short. Download the file again.");
        }
    }

    @Test
    void namesWhatIsMissing() throws IOException {
        Files.delete(folder.resolve(TEST_LABELS));

        assertRefused(folder, folder.resolve(TEST_LABELS), "is missing, with or without .gz. Give --data");
        assertRefused(folder.resolve("absent"), folder.resolve("absent"), "does not exist. Give --data");
        assertRefused(folder.resolve(TEST_IMAGES), folder.resolve(TEST_IMAGES), "is not a folder. Give --data");
    }

    private static void assertRefused(Path data, Path culprit, String complaint) {
        assertThatThrownBy(() -> IdxFolder.read(data))
                .isInstanceOf(DataException.class)
                .message()
                .startsWith(culprit + " " + complaint)
                .hasLineCount(1);
    }
}
