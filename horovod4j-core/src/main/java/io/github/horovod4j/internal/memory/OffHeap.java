package io.github.horovod4j.internal.memory;

import io.github.horovod4j.internal.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Allocates zeroed memory off the heap, of any size, which the garbage collector frees.
 *
 * <p>The JVM caps direct buffers at the heap's maximum. What would strain that cap is instead made of private mappings,
 * all of one small unlinked file of zeros. A page that is written becomes ordinary memory, and never reaches the file.
 */
public final class OffHeap {
    /** The other half of the cap is left to the transports and the program. */
    private static final long DIRECT_BUDGET_BYTES = OffHeapUsage.HEAP_BYTES / 2;

    private static final int MAX_DIRECT_BYTES = 1 << 30;
    private static final int LINE_BYTES = 64;

    // The size of the file of zeros. The larger maps 1 TiB within Linux's default limit on mappings.
    private static final int MIN_SEGMENT_BYTES = 2 << 20;
    private static final int MAX_SEGMENT_BYTES = 32 << 20;
    private static final int DEFAULT_MAX_MAP_COUNT = 65_530;

    private static @Nullable FileChannel zeros;
    private static int segmentBytes;
    private static long maxMappings;

    private OffHeap() {}

    public static Memory allocate(Carrier carrier, long length) {
        long bytes = length * carrier.bytes();
        OffHeapUsage.collectIfDue(bytes);
        boolean fits = bytes <= Math.min(MAX_DIRECT_BYTES, DIRECT_BUDGET_BYTES - OffHeapUsage.directBytes());
        Memory direct = fits || bytes == 0 ? tryDirect(carrier, bytes) : null;
        try {
            return direct == null ? mapped(carrier, bytes) : direct;
        } catch (IOException e) {
            // Better to pass the budget than to fail.
            direct = fits || bytes > MAX_DIRECT_BYTES ? null : tryDirect(carrier, bytes);
            if (direct == null) {
                throw new UncheckedIOException(
                        "Cannot allocate " + bytes + " bytes off the heap: " + Words.reason(e), e);
            }
            return direct;
        }
    }

    private static @Nullable Memory tryDirect(Carrier carrier, long bytes) {
        try {
            return BufferMemory.of(direct((int) bytes), carrier);
        } catch (OutOfMemoryError capReached) {
            return null;
        }
    }

    /** Allocates a direct buffer that starts on a cache line. */
    public static ByteBuffer allocateAligned(int bytes) {
        OffHeapUsage.collectIfDue(bytes);
        return direct(bytes + 2 * LINE_BYTES)
                .alignedSlice(LINE_BYTES)
                .slice(0, bytes)
                .order(Packet.ORDER);
    }

    private static ByteBuffer direct(int bytes) {
        ByteBuffer buffer;
        try {
            buffer = ByteBuffer.allocateDirect(bytes);
        } catch (OutOfMemoryError capReached) {
            // The JDK has asked for a collection already, but in a way that may be switched off.
            if (!OffHeapUsage.collect()) {
                throw capReached;
            }
            buffer = ByteBuffer.allocateDirect(bytes);
        }
        return OffHeapUsage.track(buffer, false).order(Packet.ORDER);
    }

    private static synchronized Memory mapped(Carrier carrier, long bytes) throws IOException {
        return Memory.chain(MappedFiles.uninterruptibly(() -> map(bytes)).stream()
                .map(segment -> BufferMemory.of(segment.order(Packet.ORDER), carrier))
                .toList());
    }

    private static List<ByteBuffer> map(long bytes) throws IOException {
        FileChannel file = zeros == null || !zeros.isOpen() ? openZeros() : zeros;
        zeros = file;
        long needed = 1 + (bytes - 1) / segmentBytes;
        if (needed > maxMappings - OffHeapUsage.mappings()) {
            OffHeapUsage.collect();
        }
        if (needed > maxMappings - OffHeapUsage.mappings()) {
            throw new IOException("this process lacks memory mappings. It needs " + needed + " more, and has "
                    + OffHeapUsage.mappings() + " of " + maxMappings + " in use. Raise vm.max_map_count or -Xmx.");
        }
        List<ByteBuffer> segments = new ArrayList<>();
        try {
            for (long left = bytes; segments.size() < needed; left -= segmentBytes) {
                segments.add(MappedFiles.map(file, FileChannel.MapMode.PRIVATE, (int) Math.min(left, segmentBytes)));
            }
        } catch (IOException e) {
            if (e.getCause() instanceof OutOfMemoryError) {
                throw new IOException("this process lacks memory, or address space (ulimit -v).", e);
            }
            throw e;
        }
        return segments;
    }

    private static FileChannel openZeros() throws IOException {
        Path folder = Path.of(System.getProperty("java.io.tmpdir"));
        long shareBytes = Long.highestOneBit(folder.toFile().getUsableSpace() / 8);
        segmentBytes = (int) Math.max(MIN_SEGMENT_BYTES, Math.min(shareBytes, MAX_SEGMENT_BYTES));
        // The JVM crashes when it finds none left for itself.
        maxMappings = maxMapCount() * 3 / 4;
        FileChannel file = null;
        try {
            file = FileChannel.open(
                    Files.createTempFile(folder, "horovod4j-zeros-", ""),
                    StandardOpenOption.READ,
                    StandardOpenOption.WRITE,
                    StandardOpenOption.DELETE_ON_CLOSE);
            MappedFiles.reserve(file, segmentBytes);
            return file;
        } catch (IOException e) {
            if (file != null && !file.isOpen()) {
                throw e;
            } else if (file != null) {
                file.close();
            }
            throw new IOException(
                    "this process lacks direct memory, and " + (segmentBytes >> 20) + " MiB in " + folder
                            + " to do without it (" + e + "). Raise -Xmx, or set java.io.tmpdir.",
                    e);
        }
    }

    private static long maxMapCount() {
        try {
            return Long.parseLong(
                    Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).get(0));
        } catch (IOException notLinux) {
            return DEFAULT_MAX_MAP_COUNT;
        }
    }
}
