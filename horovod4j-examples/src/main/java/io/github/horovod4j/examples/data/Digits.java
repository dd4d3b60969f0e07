package io.github.horovod4j.examples.data;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;

/** UCI's 1,797 handwritten digits of 8x8 pixels. Their credit and licence are in {@code digits-NOTICE.txt}. */
public final class Digits {
    private static final String RESOURCE = "digits.csv.gz";
    private static final int PIXELS_PER_IMAGE = 64;
    private static final int FULL_INK = 16;
    private static final int HOLD_OUT_ONE_IN = 5;

    private Digits() {}

    /** Returns every image, in the order of the file. */
    public static Images all() {
        List<String> lines = readLines();
        byte[] pixels = new byte[lines.size() * PIXELS_PER_IMAGE];
        byte[] labels = new byte[lines.size()];
        for (int image = 0; image < lines.size(); image++) {
            String[] fields = lines.get(image).split(",", -1);
            for (int i = 0; i < PIXELS_PER_IMAGE; i++) {
                pixels[image * PIXELS_PER_IMAGE + i] = Byte.parseByte(fields[i]);
            }
            labels[image] = Byte.parseByte(fields[PIXELS_PER_IMAGE]);
        }
        return new Images(pixels, labels, PIXELS_PER_IMAGE, FULL_INK);
    }

    /** Holds out every fifth image of each digit. No seed is involved, so none can pick an easy test set. */
    public static Dataset split() {
        Images all = all();
        IntStream.Builder training = IntStream.builder();
        IntStream.Builder test = IntStream.builder();
        int[] seenByLabel = new int[Images.CLASS_COUNT];
        for (int image = 0; image < all.count(); image++) {
            int seen = ++seenByLabel[all.label(image)];
            (seen % HOLD_OUT_ONE_IN == 0 ? test : training).add(image);
        }
        return new Dataset(
                all.select(training.build().toArray()), all.select(test.build().toArray()));
    }

    private static List<String> readLines() {
        try (InputStream resource = requireNonNull(Digits.class.getResourceAsStream(RESOURCE), RESOURCE);
                InputStream csv = new GZIPInputStream(resource)) {
            return new String(csv.readAllBytes(), US_ASCII).lines().toList();
        } catch (IOException e) {
            throw new UncheckedIOException("The bundled " + RESOURCE + " is damaged. Build the examples again.", e);
        }
    }
}
