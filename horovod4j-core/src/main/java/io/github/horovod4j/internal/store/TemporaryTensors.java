package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;

/** Tensors that lie in a temporary file, so that the kernel may keep as little of them in memory as it must. */
final class TemporaryTensors implements AutoCloseable {
    private static final int ZERO_BYTES = 1 << 20;

    private final ByteBuffer zeros = ByteBuffer.allocate(ZERO_BYTES);
    private final FileChannel file;

    TemporaryTensors() {
        try {
            file = FileChannel.open(
                    Files.createTempFile("horovod4j-store-", ""),
                    StandardOpenOption.READ,
                    StandardOpenOption.WRITE,
                    StandardOpenOption.DELETE_ON_CLOSE);
        } catch (IOException e) {
            throw failure(e);
        }
    }

    Tensor allocate(DataType type, Shape shape) {
        long bytes = shape.elementCount() * type.bytes();
        try {
            long start = file.position();
            // Writing shows a full disk as an exception, where a sparse file would show it as a fault in a later copy.
            for (long left = bytes; left > 0; ) {
                left -= file.write(zeros.clear().limit((int) Math.min(ZERO_BYTES, left)));
            }
            ByteBuffer mapped = file.map(FileChannel.MapMode.READ_WRITE, start, bytes);
            return Tensor.wrap(mapped.order(Packet.ORDER), type, shape.toArray());
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /** Frees the disk at once, though the mappings last until they are collected. They must not be used again. */
    @Override
    public void close() {
        try (file) {
            file.truncate(0);
        } catch (IOException e) {
            Log.debug("A temporary file keeps its room for now: " + Words.reason(e));
        }
    }

    private static UncheckedIOException failure(IOException cause) {
        return new UncheckedIOException(
                "the store passes through java.io.tmpdir (now " + System.getProperty("java.io.tmpdir")
                        + "), which needs room for all of it: " + Words.reason(cause),
                cause);
    }
}
