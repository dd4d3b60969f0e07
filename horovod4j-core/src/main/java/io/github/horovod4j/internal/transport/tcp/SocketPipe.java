package io.github.horovod4j.internal.transport.tcp;

import static io.github.horovod4j.internal.transport.tcp.ReceiveBuffer.HEADER_BYTES;
import static io.github.horovod4j.internal.transport.tcp.ReceiveBuffer.frameBytes;

import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.net.ReceiveAllocator;
import io.github.horovod4j.internal.transport.net.Sockets;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A pipe on a socket. Its memory is fixed: when the send slots are full the sender waits, and when the receive buffer
 * is full the socket is not read, so a slow rank holds a fast one back.
 */
final class SocketPipe extends PipeHandler implements Pipe {
    /** Netty holds a second reference to {@code frame} until the kernel has taken all of it. */
    private record Slot(ByteBuf frame, Packet packet) {
        boolean isFree() {
            return frame.refCnt() == 1;
        }
    }

    /** Below this, a copy costs less than the extra buffers of a gathering write. */
    private static final int MIN_LOAN_BYTES = 16 * 1024;

    private final PipeShape shape;
    private final ReceiveBuffer received;
    private final List<Slot> sendSlots = new ArrayList<>();
    private int claimed;
    private boolean everBorrowed;
    private boolean finishing;
    private @Nullable String endReason;

    SocketPipe(Channel channel, PipeShape shape) {
        super(channel);
        this.shape = shape;
        received = new ReceiveBuffer(shape.slotBytes());
        ReceiveAllocator.of(channel).redirect(received::readTarget);
    }

    @Override
    Pipe pipe() {
        return this;
    }

    /** Takes the first free slot, which is the one still in the cache. The others exist only if the socket backs up. */
    @Override
    public @Nullable Packet claim() {
        for (claimed = 0; claimed < shape.slots(); claimed++) {
            if (claimed == sendSlots.size()) {
                ByteBuffer memory = OffHeap.allocateAligned(frameBytes(shape.slotBytes()));
                sendSlots.add(new Slot(
                        Unpooled.wrappedBuffer(memory),
                        new Packet(memory)
                                .moveTo(HEADER_BYTES, shape.slotBytes())
                                .acceptingLoans(MIN_LOAN_BYTES)));
            }
            if (sendSlots.get(claimed).isFree()) {
                return sendSlots.get(claimed).packet;
            }
        }
        return null;
    }

    @Override
    public void commit(int lengthBytes) {
        ByteBuf frame = sendSlots.get(claimed).frame;
        frame.setIndex(0, frameBytes(lengthBytes)).setIntLE(0, lengthBytes);
        ByteBuffer loan = sendSlots.get(claimed).packet.takeLoan();
        if (loan != null) {
            everBorrowed = true;
            Sockets.queue(channel, frame.retainedSlice(0, HEADER_BYTES));
            Sockets.queue(channel, Unpooled.wrappedBuffer(loan));
            // The padding follows, even if empty, so the slot stays taken until the loan has been written.
            frame.readerIndex(HEADER_BYTES + lengthBytes);
        }
        Sockets.send(channel, frame.retain());
    }

    @Override
    void returnLoans() {
        if (everBorrowed && !isFlushed()) {
            Sockets.close(channel);
        }
    }

    @Override
    public boolean isFlushed() {
        for (int i = 0; i < sendSlots.size(); i++) {
            if (!sendSlots.get(i).isFree()) {
                return false;
            }
        }
        return true;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object read) {
        received.accept((ByteBuf) read);
        if (finishing) {
            received.discardAll();
        }
        readWhileThereIsRoom();
    }

    @Override
    public @Nullable Packet peek() {
        return received.peek();
    }

    @Override
    public void release() {
        received.release();
        readWhileThereIsRoom();
    }

    private void readWhileThereIsRoom() {
        if (channel.config().isAutoRead() == received.isFull()) {
            channel.config().setAutoRead(!received.isFull());
        }
    }

    @Override
    void finish() {
        finishing = true;
        received.discardAll();
        readWhileThereIsRoom();
        super.finish();
    }

    @Override
    boolean needsLinger() {
        return channel.isOpen();
    }

    @Override
    void ended(String reason) {
        endReason = reason;
    }

    @Override
    public @Nullable String endReason() {
        return received.fault() == null ? endReason : received.fault();
    }
}
