package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.net.ReadTarget;
import io.github.horovod4j.internal.transport.net.Sockets;
import io.github.horovod4j.internal.transport.slots.SlotPipe;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.util.ReferenceCountUtil;
import java.nio.ByteBuffer;

/** The socket of a pipe in shared memory. It carries one byte whenever a sleeping peer must be woken. */
final class DoorbellWire extends Wire {
    private final ByteBuf ring = lasting(1);
    private final ByteBuf heard = lasting(64);
    private final SlotPipe pipe;

    DoorbellWire(Channel channel, ByteBuffer region, PipeShape shape, boolean dialed) {
        super(channel);
        pipe = new SlotPipe(region, shape, dialed, () -> Sockets.send(channel, ring.duplicate()));
        ReadTarget.of(channel).redirect(heard::clear);
    }

    private static ByteBuf lasting(int bytes) {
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
