package io.github.horovod4j.internal.transport;

import io.github.horovod4j.internal.memory.Packet;
import org.jspecify.annotations.Nullable;

/**
 * Ordered, reliable packets in both directions between two ranks. No method blocks or throws: a full or empty pipe is
 * a null. Both ends work in the transport's own memory, so a reduction reads straight from where the peer wrote.
 *
 * <p>A packet from {@link #claim} or {@link #peek} is valid until it is committed or released, or the transport is
 * polled.
 */
public interface Pipe {
    /** Returns room for one packet, or null while the pipe is full. Claiming without committing costs nothing. */
    @Nullable
    Packet claim();

    /** Sends the first {@code lengthBytes} of the claimed packet. */
    void commit(int lengthBytes);

    /** Tells whether all that was committed would reach the peer even if this process exited now. */
    boolean isFlushed();

    /** Returns the oldest packet that has not been released, or null if none has arrived. */
    @Nullable
    Packet peek();

    /** Drops the packet that {@link #peek} returned. */
    void release();

    /** Says why no more will arrive, or returns null while more may. What came before the end can still be read. */
    @Nullable
    String endReason();

    /** Returns the end reason of a pipe whose peer gave a length that no packet has. */
    static String malformed(int lengthBytes, int slotBytes) {
        return "it sent a malformed packet, of " + lengthBytes + " bytes where at most " + slotBytes + " fit";
    }
}
