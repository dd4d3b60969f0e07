package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.net.ReadTarget;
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
 * A pipe on a socket. Its memory is fixed: when the outbox is full the sender waits, and when the inbox is full the
 * socket is not read, so a slow rank holds a fast one back.
 */
final class SocketPipe extends Wire implements Pipe {
    /** Netty holds a second reference to {@code frame} until the kernel has taken all of it. */
    private record Slot(ByteBuf frame, Packet packet) {
        boolean isFree() {
            return frame.refCnt() == 1;
        }
    }

    /** Below this, a copy costs less than the extra buffers of a gathering write. */
    private static final int MIN_LOAN_BYTES = 16 * 1024;

    private final PipeShape shape;
    private final Inbox inbox;
    private final List<Slot> outbox = new ArrayList<>();
    private int claimed;
    private boolean everBorrowed;
    private boolean finishing;
    private @Nullable String endReason;

    SocketPipe(Channel channel, PipeShape shape) {
        super(channel);
        this.shape = shape;
        inbox = new Inbox(shape.slotBytes());
        ReadTarget.of(channel).redirect(inbox::readTarget);
    }

    @Override
    Pipe pipe() {
        return this;
    }

    /** Takes the first free slot, which is the one still in the cache. The others exist only if the socket backs up. */
    @Override
    public @Nullable Packet claim() {
        for (claimed = 0; claimed < shape.slots(); claimed++) {
            if (claimed == outbox.size()) {
                ByteBuffer memory = OffHeap.allocateAligned(Framing.frameBytes(shape.slotBytes()));
                outbox.add(new Slot(
                        Unpooled.wrappedBuffer(memory),
                        new Packet(memory)
                                .moveTo(Framing.HEADER_BYTES, shape.slotBytes())
                                .acceptingLoans(MIN_LOAN_BYTES)));
            }
            if (outbox.get(claimed).isFree()) {
                return outbox.get(claimed).packet;
            }
        }
        return null;
    }

    @Override
    public void commit(int lengthBytes) {
        ByteBuf frame = outbox.get(claimed).frame;
        frame.setIndex(0, Framing.frameBytes(lengthBytes)).setIntLE(0, lengthBytes);
        ByteBuffer loan = outbox.get(claimed).packet.takeLoan();
        if (loan != null) {
            everBorrowed = true;
            Sockets.queue(channel, frame.retainedSlice(0, Framing.HEADER_BYTES));
            Sockets.queue(channel, Unpooled.wrappedBuffer(loan));
            // The padding follows, even if empty, so the slot stays taken until the loan has been written.
            frame.readerIndex(Framing.HEADER_BYTES + lengthBytes);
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
        for (int i = 0; i < outbox.size(); i++) {
            if (!outbox.get(i).isFree()) {
                return false;
            }
        }
        return true;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object read) {
        inbox.accept((ByteBuf) read);
        if (finishing) {
            inbox.discardAll();
        }
        readWhileThereIsRoom();
    }

    @Override
    public @Nullable Packet peek() {
        return inbox.peek();
    }

    @Override
    public void release() {
        inbox.release();
        readWhileThereIsRoom();
    }

    private void readWhileThereIsRoom() {
        if (channel.config().isAutoRead() == inbox.isFull()) {
            channel.config().setAutoRead(!inbox.isFull());
        }
    }

    @Override
    void finish() {
        finishing = true;
        inbox.discardAll();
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
        return inbox.fault() == null ? endReason : inbox.fault();
    }
}
