package io.github.horovod4j.internal.memory;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Allocates zeroed memory off the heap, of any size, which the garbage collector frees.
 *
 * <p>The JVM caps direct buffers at the heap's maximum. What would strain that cap is instead a private mapping of an
 * unlinked sparse file, which is ordinary memory to the kernel and never reaches the disk.
 */
public final class OffHeap {
    private static final int SEGMENT_BYTES = 1 << 30;
    private static final int MAX_MAPPINGS_PER_COLLECTION = 4096;
    private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();
    private static final long MAPPED_BYTES_PER_COLLECTION = Math.max(HEAP_BYTES, SEGMENT_BYTES);
    private static final AtomicLong MAPPED_BYTES_SINCE_COLLECTION = new AtomicLong();

    /** The other half of the cap is left to the transports and the program. */
    private static final long DIRECT_BUDGET_BYTES = HEAP_BYTES / 2;

    private static final AtomicLong DIRECT_BYTES = new AtomicLong();
    private static final Set<Allocation> LIVE = ConcurrentHashMap.newKeySet();
    private static final ReferenceQueue<ByteBuffer> COLLECTED = new ReferenceQueue<>();

    private OffHeap() {}

    public static Memory allocate(Carrier carrier, long length) {
        long bytes = length * carrier.bytes();
        ByteBuffer direct = tryDirect(bytes);
        return direct == null ? map(carrier, bytes) : BufferMemory.of(direct.order(Packet.ORDER), carrier);
    }

    private static @Nullable ByteBuffer tryDirect(long bytes) {
        settleCollected();
        if (bytes > Math.min(SEGMENT_BYTES, DIRECT_BUDGET_BYTES - DIRECT_BYTES.get())) {
            return null;
        }
        try {
            ByteBuffer buffer = ByteBuffer.allocateDirect((int) bytes);
            DIRECT_BYTES.addAndGet(bytes);
            LIVE.add(new Allocation(buffer, bytes));
            return buffer;
        } catch (OutOfMemoryError capReached) {
            return null;
        }
    }

    /** A direct buffer that counts against the budget until it is collected. */
    private static final class Allocation extends PhantomReference<ByteBuffer> {
        private final long bytes;

        Allocation(ByteBuffer buffer, long bytes) {
            super(buffer, COLLECTED);
            this.bytes = bytes;
        }
    }

    private static void settleCollected() {
        while (COLLECTED.poll() instanceof Allocation collected) {
            LIVE.remove(collected);
            DIRECT_BYTES.addAndGet(-collected.bytes);
        }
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
        // A process may have only so many mappings, however small.
        long chargedBytes = Math.max(bytes, MAPPED_BYTES_PER_COLLECTION / MAX_MAPPINGS_PER_COLLECTION);
        // Mappings put no pressure on the heap, so dead ones would pile up until something else caused a collection.
        if (MAPPED_BYTES_SINCE_COLLECTION.getAndAdd(chargedBytes) > MAPPED_BYTES_PER_COLLECTION) {
            MAPPED_BYTES_SINCE_COLLECTION.set(bytes);
            System.gc();
        }
        try {
            return Uninterruptibly.map(() -> mapTemporaryFile(carrier, bytes));
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot map " + bytes + " bytes for a tensor. It needs that much free memory, and a writable "
                            + "java.io.tmpdir (now " + System.getProperty("java.io.tmpdir") + ").",
                    e);
        }
    }

    private static Memory mapTemporaryFile(Carrier carrier, long bytes) throws IOException {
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
        }
    }
}
