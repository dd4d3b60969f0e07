package io.github.horovod4j.examples.data;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/** One file in the IDX format of MNIST: a magic number, the length of each dimension, then unsigned bytes. */
final class IdxFile {
    static final String DOWNLOAD_AGAIN = "Download the file again";

    private static final int BUFFER_BYTES = 1 << 16;
    private static final int MAX_IMAGE_SIDE_PIXELS = 256;

    /** What a file holds. The magic number is the type code of unsigned bytes, 8, then the number of dimensions. */
    enum Kind {
        IMAGES(3),
        LABELS(1);

        private final int dimensions;

        Kind(int dimensions) {
            this.dimensions = dimensions;
        }

        int dimensions() {
            return dimensions;
        }

        int magic() {
            return 0x0800 + dimensions;
        }

        String noun() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final Path path;
    private final int[] shape;
    private final byte[] values;

    private IdxFile(Path path, Kind kind, DataInputStream in) throws IOException, DataException {
        this.path = path;
        checkMagic(in.readInt(), kind);
        shape = new int[kind.dimensions];
        for (int i = 0; i < shape.length; i++) {
            shape[i] = in.readInt();
        }
        values = allocateValues();
        in.readFully(values);
        // Reading to the very end also makes gzip verify its checksum.
        if (in.read() >= 0) {
            throw new DataException(path, "is longer than its header says", DOWNLOAD_AGAIN);
        }
    }

    /** Reads a whole file, gzipped or not. Browsers unpack files without renaming them, so the content decides. */
    static IdxFile read(Path path, Kind kind) throws DataException {
        try (InputStream file = new BufferedInputStream(Files.newInputStream(path), BUFFER_BYTES);
                InputStream content = isGzipped(file) ? new GZIPInputStream(file, BUFFER_BYTES) : file) {
            return new IdxFile(path, kind, new DataInputStream(content));
        } catch (EOFException e) {
            throw new DataException(path, "is cut short", DOWNLOAD_AGAIN);
        } catch (ZipException e) {
            throw new DataException(path, "is a damaged gzip file (" + e.getMessage() + ")", DOWNLOAD_AGAIN);
        } catch (IOException e) {
            throw new DataException(path, "cannot be read (" + e + ")", "Check its permissions and its disk");
        }
    }

    Path path() {
        return path;
    }

    /** Returns the number of images or labels. */
    int count() {
        return shape[0];
    }

    /** Returns the size of one image, such as {@code 28x28}. */
    String imageSize() {
        return describe(Arrays.copyOfRange(shape, 1, shape.length));
    }

    byte[] values() {
        return values;
    }

    private static boolean isGzipped(InputStream in) throws IOException {
        in.mark(2);
        int littleEndianMagic = in.read() | (in.read() << 8);
        in.reset();
        return littleEndianMagic == GZIPInputStream.GZIP_MAGIC;
    }

    private void checkMagic(int magic, Kind expected) throws DataException {
        Kind other = expected == Kind.IMAGES ? Kind.LABELS : Kind.IMAGES;
        if (magic == other.magic()) {
            throw new DataException(
                    path,
                    "holds " + other.noun() + ", not " + expected.noun(),
                    "Check whether two files have swapped names");
        }
        if (magic != expected.magic()) {
            throw new DataException(path, "is not an IDX file of " + expected.noun(), DOWNLOAD_AGAIN);
        }
    }

    private byte[] allocateValues() throws DataException {
        long bytes = 1;
        for (int i = 0; i < shape.length; i++) {
            bytes *= shape[i];
            if (shape[i] <= 0 || (i > 0 && shape[i] > MAX_IMAGE_SIDE_PIXELS) || bytes > Integer.MAX_VALUE) {
                throw new DataException(path, "declares an implausible size, " + describe(shape), DOWNLOAD_AGAIN);
            }
        }
        try {
            return new byte[(int) bytes];
        } catch (OutOfMemoryError e) {
            throw new DataException(
                    path,
                    "declares " + describe(shape) + " bytes, more than the heap can hold",
                    DOWNLOAD_AGAIN + ", or raise -Xmx if that size is right");
        }
    }

    private static String describe(int[] lengths) {
        return Arrays.stream(lengths).mapToObj(Integer::toUnsignedString).collect(Collectors.joining("x"));
    }
}
