package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The buffer that a socket reads into, and that packets are then used from in place. A read can end anywhere, even
 * inside an element, so a packet shows only once it is whole.
 *
 * <p>A packet travels as a frame: its length, its bytes, and padding that keeps the next one aligned in this buffer.
 * The buffer starts small, and grows whenever a read fills it, until it holds two of the largest frames.
 */
final class ReceiveBuffer {
    static final int HEADER_BYTES = Packet.ALIGNMENT_BYTES;

    private static final int FIRST_BYTES = 2048;
    private static final int GROWTH_FACTOR = 8;

    private final int slotBytes;
    private ByteBuf bytes = Unpooled.EMPTY_BUFFER;
    private Packet packet = Packet.onHeap(0);

    /**
     * What came although there was no room: the rest of one decrypted read, or what the kernel held for a peer that has
     * closed, which Netty reads even when told not to. It is empty unless the buffer is full.
     */
    private final ByteBuf overflow = Unpooled.buffer(0);

    private @Nullable String fault;

    ReceiveBuffer(int slotBytes) {
        this.slotBytes = slotBytes;
        growIfFull();
    }

    private void growIfFull() {
        int capacityBytes =
                Math.min(Math.max(FIRST_BYTES, GROWTH_FACTOR * bytes.capacity()), 2 * frameBytes(slotBytes));
        if (isFull() && capacityBytes > bytes.capacity()) {
            ByteBuffer memory = OffHeap.allocateAligned(capacityBytes);
            bytes = Unpooled.unreleasableBuffer(
                    Unpooled.wrappedBuffer(memory).clear().writeBytes(bytes));
            packet = new Packet(memory).moveTo(HEADER_BYTES, packet.lengthBytes());
        }
    }

    static int frameBytes(int packetBytes) {
        return HEADER_BYTES + ((packetBytes + Packet.ALIGNMENT_BYTES - 1) & -Packet.ALIGNMENT_BYTES);
    }

    /** Returns the buffer for Netty's next read, if there is room. */
    @Nullable
    ByteBuf readTarget() {
        return isFull() ? null : bytes;
    }

    /** Takes bytes that Netty read, unless it read them straight into place. */
    @SuppressWarnings("ReferenceEquality")
    void accept(ByteBuf read) {
        if (read != bytes) {
            takeWhatFits(read);
            overflow.writeBytes(read);
            read.release();
        }
        growIfFull();
    }

    private void takeWhatFits(ByteBuf source) {
        while (source.isReadable() && !isFull()) {
            bytes.writeBytes(source, Math.min(source.readableBytes(), bytes.writableBytes()));
            growIfFull();
        }
    }

    boolean isFull() {
        return !bytes.isWritable();
    }

    @Nullable
    Packet peek() {
        if (bytes.readableBytes() < HEADER_BYTES) {
            return null;
        }
        int length = bytes.getIntLE(bytes.readerIndex());
        if (length < 0 || length > slotBytes) {
            fault = Pipe.malformed(length, slotBytes);
            return null;
        }
        boolean whole = bytes.readableBytes() >= frameBytes(length);
        return whole ? packet.moveTo(bytes.readerIndex() + HEADER_BYTES, length) : null;
    }

    /** Says why the stream can be read no further, if {@link #peek} has met a length that no packet has. */
    @Nullable
    String fault() {
        return fault;
    }

    void release() {
        bytes.skipBytes(frameBytes(packet.lengthBytes()));
        boolean nextMayNotFit = bytes.capacity() - bytes.readerIndex() < frameBytes(slotBytes);
        if (!bytes.isReadable() || (nextMayNotFit && peek() == null)) {
            bytes.discardReadBytes();
            if (overflow.isReadable()) {
                takeWhatFits(overflow);
                overflow.discardSomeReadBytes();
            }
        }
    }

    void discardAll() {
        bytes.clear();
        overflow.clear();
    }
}
