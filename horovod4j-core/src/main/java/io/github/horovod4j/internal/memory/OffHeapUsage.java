package io.github.horovod4j.internal.memory;

import io.github.horovod4j.internal.log.Log;
import java.lang.management.ManagementFactory;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import javax.management.ObjectName;

/**
 * Counts our direct buffers and mappings. Java 17 frees those only at a collection, and they cause none. So this asks
 * for one whenever they have grown by an eighth of the heap's maximum, which bounds the dead ones. Thread-safe.
 */
public final class OffHeapUsage {
    static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();

    private static final long GROWTH_BYTES = HEAP_BYTES / 8;

    /** A process may have only so many mappings, however small. */
    private static final long MIN_MAPPING_BYTES = GROWTH_BYTES / 1024;

    private static final Set<Allocation> ALLOCATIONS = new HashSet<>();
    private static final ReferenceQueue<ByteBuffer> COLLECTED = new ReferenceQueue<>();
    private static long directBytes;
    private static long mappedBytes;
    private static long mappings;

    /** The least that has been in use since the last collection. */
    private static long lowBytes;

    private static final class Allocation extends WeakReference<ByteBuffer> {
        final boolean isMapping;
        final long bytes;

        Allocation(ByteBuffer buffer, boolean isMapping) {
            super(buffer, COLLECTED);
            this.isMapping = isMapping;
            bytes = Math.max(buffer.capacity(), isMapping ? MIN_MAPPING_BYTES : 0);
        }
    }

    private OffHeapUsage() {}

    /** Comes before an allocation of that size. */
    public static synchronized void collectIfDue(long bytes) {
        while (COLLECTED.poll() instanceof Allocation collected) {
            forget(collected);
        }
        long usedBytes = directBytes + mappedBytes;
        if (usedBytes > GROWTH_BYTES / 2 && usedBytes + bytes - lowBytes > GROWTH_BYTES) {
            collect();
        }
    }

    static synchronized ByteBuffer track(ByteBuffer buffer, boolean isMapping) {
        Allocation allocation = new Allocation(buffer, isMapping);
        ALLOCATIONS.add(allocation);
        count(allocation, 1);
        return buffer;
    }

    static synchronized long directBytes() {
        return directBytes;
    }

    static synchronized long mappings() {
        return mappings;
    }

    /** Returns whether it took more than {@code System.gc}. */
    static synchronized boolean collect() {
        WeakReference<Object> garbage = new WeakReference<>(new Object());
        System.gc();
        boolean ignored = !garbage.refersTo(null);
        if (ignored) {
            collectByCommand();
        }
        // The queue hears of them only later.
        for (Allocation allocation : List.copyOf(ALLOCATIONS)) {
            if (allocation.refersTo(null)) {
                forget(allocation);
            }
        }
        lowBytes = directBytes + mappedBytes;
        return ignored;
    }

    /** This is {@code jcmd GC.run}, which works under {@code -XX:+DisableExplicitGC}. */
    private static void collectByCommand() {
        try {
            ManagementFactory.getPlatformMBeanServer()
                    .invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"), "gcRun", null, null);
        } catch (Exception | LinkageError e) {
            Log.debug("This JVM cannot be asked for a collection: " + e);
        }
    }

    private static void forget(Allocation allocation) {
        if (ALLOCATIONS.remove(allocation)) {
            count(allocation, -1);
            lowBytes = Math.min(lowBytes, directBytes + mappedBytes);
        }
    }

    private static void count(Allocation allocation, int sign) {
        if (allocation.isMapping) {
            mappings += sign;
            mappedBytes += sign * allocation.bytes;
        } else {
            directBytes += sign * allocation.bytes;
        }
    }
}
