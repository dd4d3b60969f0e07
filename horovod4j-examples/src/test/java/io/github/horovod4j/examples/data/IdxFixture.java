package io.github.horovod4j.examples.data;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.GZIPOutputStream;

/** Writes tiny IDX files. */
public final class IdxFixture {
    public static final String TRAIN_IMAGES = "train-images-idx3-ubyte";
    public static final String TRAIN_LABELS = "train-labels-idx1-ubyte";
    public static final String TEST_IMAGES = "t10k-images-idx3-ubyte";
    public static final String TEST_LABELS = "t10k-labels-idx1-ubyte";

    private IdxFixture() {}

    /** Writes three training images and two test images, each of 1x2 pixels. */
    public static Path writeDataset(Path folder) throws IOException {
        Files.createDirectories(folder);
        Files.write(folder.resolve(TRAIN_IMAGES), idx(new int[] {3, 1, 2}, 0, 255, 255, 0, 51, 204));
        Files.write(folder.resolve(TRAIN_LABELS), labels(0, 9, 4));
        Files.write(folder.resolve(TEST_IMAGES), idx(new int[] {2, 1, 2}, 255, 51, 0, 204));
        Files.write(folder.resolve(TEST_LABELS), labels(9, 0));
        return folder;
    }

    public static byte[] labels(int... labels) {
        return idx(new int[] {labels.length}, labels);
    }

    public static byte[] idx(int[] shape, int... values) {
        ByteBuffer file = ByteBuffer.allocate(Integer.BYTES * (1 + shape.length) + values.length);
        file.putInt(0x0800 + shape.length);
        Arrays.stream(shape).forEach(file::putInt);
        Arrays.stream(values).forEach(value -> file.put((byte) value));
        return file.array();
    }

    static byte[] gzip(byte[] content) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(content);
        }
        return packed.toByteArray();
    }
}
