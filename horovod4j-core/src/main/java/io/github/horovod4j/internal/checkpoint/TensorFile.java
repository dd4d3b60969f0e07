package io.github.horovod4j.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.Map;

/**
 * The layout of a safetensors file.
 *
 * @param dataStartBytes where the header ends
 */
public record TensorFile(Header header, long dataStartBytes) {
    private static final int COMPARED_BYTES = 1 << 16;
    /** The limit of the format's own library. */
    private static final int MAX_HEADER_BYTES = 100_000_000;

    /** Gives all the bytes of a file to {@code sink}, in order. */
    public static void write(Header header, Map<String, Tensor> tensors, Memory.ByteVisitor<IOException> sink)
            throws IOException {
        byte[] json = HeaderJson.write(header);
        if (json.length > MAX_HEADER_BYTES) {
            throw new FormatException("its names and metadata take more than " + MAX_HEADER_BYTES + " bytes");
        }
        int paddedBytes = json.length + Math.floorMod(-json.length, Long.BYTES);
        ByteBuffer start = ByteBuffer.allocate(Long.BYTES + paddedBytes).order(ByteOrder.LITTLE_ENDIAN);
        start.putLong(paddedBytes).put(json);
        while (start.hasRemaining()) {
            start.put((byte) ' ');
        }
        sink.visit(start.flip());
        for (String name : header.entries().keySet()) {
            Storage.of(requireNonNull(tensors.get(name))).memory().readBytes(sink);
        }
    }

    /** Reads the header, and checks that it describes the whole file. */
    public static TensorFile of(FileChannel file) throws IOException {
        long headerBytes = readFully(file, 0, ByteBuffer.allocate(Long.BYTES))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getLong(0);
        if (headerBytes < 0 || headerBytes > Math.min(MAX_HEADER_BYTES, file.size() - Long.BYTES)) {
            throw new FormatException("it is cut short or of another format, with a header of "
                    + Long.toUnsignedString(headerBytes) + " bytes in a file of " + file.size());
        }
        Header header = HeaderJson.read(readFully(file, Long.BYTES, ByteBuffer.allocate((int) headerBytes))
                .flip());
        long dataStartBytes = Long.BYTES + headerBytes;
        header.checkCovers(file.size() - dataStartBytes);
        return new TensorFile(header, dataStartBytes);
    }

    /**
     * Reads an entry into a new tensor.
     *
     * @throws UnsupportedTypeException if no {@code DataType} holds its values
     */
    public Tensor read(FileChannel file, TensorEntry entry) throws IOException {
        Tensor tensor = Tensor.allocate(dtypeOf(entry).readAs, entry.shape().toArray());
        readInto(file, entry, tensor);
        return tensor;
    }

    /** Reads an entry into a tensor of its type and shape. */
    public void readInto(FileChannel file, TensorEntry entry, Tensor target) throws IOException {
        Dtype dtype = dtypeOf(entry);
        long[] positionBytes = {dataStartBytes + entry.startBytes()};
        Storage.of(target).memory().writeBytes(piece -> {
            int storedBytes = piece.remaining() / dtype.readAs.bytes() * dtype.bytes;
            Dtype.Widening widening = dtype.widening;
            if (widening == null) {
                readFully(file, positionBytes[0], piece);
            } else {
                ByteBuffer stored = readFully(file, positionBytes[0], ByteBuffer.allocate(storedBytes))
                        .flip()
                        .order(ByteOrder.LITTLE_ENDIAN);
                piece.order(ByteOrder.LITTLE_ENDIAN);
                while (stored.hasRemaining()) {
                    widening.convert(stored, piece);
                }
            }
            positionBytes[0] += storedBytes;
        });
    }

    /** Tells whether two entries have the same type, shape and bits. */
    public boolean areEqual(FileChannel file, TensorEntry first, TensorEntry second) throws IOException {
        boolean equal = first.form().equals(second.form());
        long lengthBytes = first.endBytes() - first.startBytes();
        for (long at = 0; equal && at < lengthBytes; at += COMPARED_BYTES) {
            int count = (int) Math.min(COMPARED_BYTES, lengthBytes - at);
            equal = bytesOf(file, first, at, count).equals(bytesOf(file, second, at, count));
        }
        return equal;
    }

    private ByteBuffer bytesOf(FileChannel file, TensorEntry entry, long fromBytes, int count) throws IOException {
        return readFully(file, dataStartBytes + entry.startBytes() + fromBytes, ByteBuffer.allocate(count))
                .flip();
    }

    private static Dtype dtypeOf(TensorEntry entry) throws UnsupportedTypeException {
        Dtype dtype = Dtype.named(entry.dtype());
        if (dtype == null) {
            throw new UnsupportedTypeException("of type " + entry.dtype() + ", which horovod4j cannot read");
        }
        return dtype;
    }

    /** Fills a buffer whose position is 0. */
    public static ByteBuffer readFully(FileChannel file, long positionBytes, ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (file.read(buffer, positionBytes + buffer.position()) < 0) {
                throw new FormatException("it is cut short, at " + file.size() + " bytes");
            }
        }
        return buffer;
    }
}
