package io.github.horovod4j.examples.data;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DigitsTest {
    @Test
    void readsEveryImageWithPixelsScaledToOne() {
        Images digits = Digits.all();
        float[] pixels = new float[digits.pixelsPerImage()];
        digits.copyPixels(1, pixels);

        assertThat(digits.count()).isEqualTo(1797);
        assertThat(digits.label(1)).isEqualTo(1);
        assertThat(pixels).hasSize(64).startsWith(0, 0, 0, 12 / 16f, 13 / 16f, 5 / 16f);
    }

    @Test
    void neverTrainsOnAHeldOutImage() {
        Dataset digits = Digits.split();

        assertThat(digits.training().count()).isEqualTo(1442);
        assertThat(contents(digits.test())).hasSize(355).doesNotContainAnyElementsOf(contents(digits.training()));
    }

    @Test
    void shipsWithItsCreditAndLicence() throws IOException {
        try (InputStream notice = Digits.class.getResourceAsStream("digits-NOTICE.txt")) {
            assertThat(notice).asString(UTF_8).contains("Alpaydin", "Kaynak", "CC BY 4.0");
        }
    }

    private static List<String> contents(Images images) {
        float[] pixels = new float[images.pixelsPerImage()];
        return IntStream.range(0, images.count())
                .mapToObj(image -> {
                    images.copyPixels(image, pixels);
                    return Arrays.toString(pixels);
                })
                .toList();
    }
}
