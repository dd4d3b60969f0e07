package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.net.ReceiveAllocator;
import io.github.horovod4j.internal.transport.net.Sockets;
import io.github.horovod4j.internal.transport.slots.SlotPipe;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.util.ReferenceCountUtil;
import java.nio.ByteBuffer;

/** The socket of a pipe in shared memory. It carries one byte whenever a sleeping peer must be woken. */
final class DoorbellHandler extends PipeHandler {
    private final ByteBuf ring = unreleasable(1);
    private final ByteBuf received = unreleasable(64);
    private final SlotPipe pipe;

    DoorbellHandler(Channel channel, ByteBuffer region, PipeShape shape, boolean dialed) {
        super(channel);
        pipe = new SlotPipe(region, shape, dialed, () -> Sockets.send(channel, ring.duplicate()));
        ReceiveAllocator.of(channel).redirect(received::clear);
    }

    private static ByteBuf unreleasable(int bytes) {
        return Unpooled.unreleasableBuffer(Unpooled.wrappedBuffer(ByteBuffer.allocateDirect(bytes)));
    }

    @Override
    SlotPipe pipe() {
        return pipe;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object rings) {
        ReferenceCountUtil.release(rings);
    }

    @Override
    void ended(String reason) {
        pipe.end(reason);
    }

    @Override
    boolean needsLinger() {
        return false;
    }
}
