package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.memory.Packet;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The buffer that a socket reads into, and that packets are then used from in place. A read can end anywhere, even
 * inside an element, so a packet shows only once it is whole.
 */
final class Inbox {
    private final int slotBytes;
    private ByteBuf bytes;
    private Packet packet;

    Inbox(int slotBytes) {
        this.slotBytes = slotBytes;
        ByteBuffer memory = OffHeap.allocateAligned(2 * Framing.frameBytes(slotBytes));
        bytes = wrap(memory);
        packet = new Packet(memory);
    }

    private static ByteBuf wrap(ByteBuffer memory) {
        return Unpooled.unreleasableBuffer(Unpooled.wrappedBuffer(memory).clear());
    }

    /** Returns the buffer for Netty's next read. */
    ByteBuf readTarget() {
        return withRoomFor(1);
    }

    /** Takes bytes that Netty read. Only those that came along with the last set-up message are not here already. */
    @SuppressWarnings("ReferenceEquality")
    void accept(ByteBuf read) {
        if (read != bytes) {
            withRoomFor(read.readableBytes()).writeBytes(read);
            read.release();
        }
    }

    /** Grows only when Netty reads although told not to, as it does to drain a socket whose peer has closed. */
    private ByteBuf withRoomFor(int neededBytes) {
        if (bytes.writableBytes() < neededBytes) {
            ByteBuffer memory = OffHeap.allocateAligned(2 * bytes.capacity() + neededBytes);
            bytes = wrap(memory).writeBytes(bytes);
            packet = new Packet(memory);
        }
        return bytes;
    }

    boolean isFull() {
        return !bytes.isWritable();
    }

    @Nullable
    Packet peek() {
        if (bytes.readableBytes() < Framing.HEADER_BYTES) {
            return null;
        }
        int length = bytes.getIntLE(bytes.readerIndex());
        if (length < 0 || length > slotBytes) {
            throw new IllegalArgumentException(
                    "malformed packet: " + length + " bytes where at most " + slotBytes + " fit");
        }
        boolean whole = bytes.readableBytes() >= Framing.frameBytes(length);
        return whole ? packet.moveTo(bytes.readerIndex() + Framing.HEADER_BYTES, length) : null;
    }

    void release() {
        bytes.skipBytes(Framing.frameBytes(packet.lengthBytes()));
        boolean nextMayNotFit = bytes.capacity() - bytes.readerIndex() < Framing.frameBytes(slotBytes);
        if (!bytes.isReadable() || (nextMayNotFit && peek() == null)) {
            bytes.discardReadBytes();
        }
    }

    void discardAll() {
        bytes.clear();
    }
}
