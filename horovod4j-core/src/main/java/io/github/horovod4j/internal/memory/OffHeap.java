package io.github.horovod4j.internal.memory;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Allocates zeroed memory off the heap, of any size, which the garbage collector frees.
 *
 * <p>The JVM caps direct buffers at the heap's maximum. What would strain that cap is instead a private mapping of an
 * unlinked sparse file, which is ordinary memory to the kernel and never reaches the disk.
 */
public final class OffHeap {
    private static final int SEGMENT_BYTES = 1 << 30;
    private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();
    private static final long MAPPED_BYTES_PER_COLLECTION = Math.max(HEAP_BYTES, SEGMENT_BYTES);
    private static final AtomicLong MAPPED_BYTES_SINCE_COLLECTION = new AtomicLong();

    private OffHeap() {}

    public static Memory allocate(Carrier carrier, long length) {
        long bytes = length * carrier.bytes();
        if (bytes <= Math.min(HEAP_BYTES / 4, SEGMENT_BYTES)) {
            try {
                return BufferMemory.of(ByteBuffer.allocateDirect((int) bytes).order(Packet.ORDER), carrier);
            } catch (OutOfMemoryError capReached) {
                return map(carrier, bytes);
            }
        }
        return map(carrier, bytes);
    }

    /** Allocates a direct buffer that starts on a cache line. */
    public static ByteBuffer allocateAligned(int bytes) {
        int lineBytes = 64;
        return ByteBuffer.allocateDirect(bytes + 2 * lineBytes)
                .alignedSlice(lineBytes)
                .slice(0, bytes)
                .order(Packet.ORDER);
    }

    private static Memory map(Carrier carrier, long bytes) {
        // Mappings put no pressure on the heap, so dead ones would pile up until something else caused a collection.
        if (MAPPED_BYTES_SINCE_COLLECTION.getAndAdd(bytes) > MAPPED_BYTES_PER_COLLECTION) {
            MAPPED_BYTES_SINCE_COLLECTION.set(bytes);
            System.gc();
        }
        try (FileChannel file = FileChannel.open(
                Files.createTempFile("horovod4j-tensor-", ""),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE)) {
            List<Memory> segments = new ArrayList<>();
            long offset = 0;
            do {
                ByteBuffer segment =
                        file.map(FileChannel.MapMode.PRIVATE, offset, Math.min(SEGMENT_BYTES, bytes - offset));
                segments.add(BufferMemory.of(segment.order(Packet.ORDER), carrier));
                offset += SEGMENT_BYTES;
            } while (offset < bytes);
            return Memory.chain(segments);
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot map " + bytes + " bytes for a tensor. It needs that much free memory, and a writable "
                            + "java.io.tmpdir (now " + System.getProperty("java.io.tmpdir") + ").",
                    e);
        }
    }
}
