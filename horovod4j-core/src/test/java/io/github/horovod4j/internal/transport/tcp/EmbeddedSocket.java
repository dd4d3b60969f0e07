package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.net.ReceiveAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import java.nio.ByteBuffer;

/** The production pipe of a socket, with the test in the place of the kernel. */
public final class EmbeddedSocket {
    private final EmbeddedChannel channel;
    private final SocketPipe pipe;

    /** The caller adds {@link #handler} to the channel's pipeline. */
    public EmbeddedSocket(EmbeddedChannel channel, PipeShape shape) {
        this.channel = channel;
        channel.config().setRecvByteBufAllocator(new ReceiveAllocator());
        pipe = new SocketPipe(channel, shape);
    }

    public static EmbeddedSocket open(PipeShape shape) {
        EmbeddedSocket socket = new EmbeddedSocket(new EmbeddedChannel(), shape);
        socket.channel.pipeline().addLast(socket.handler());
        return socket;
    }

    public ChannelHandler handler() {
        return pipe;
    }

    public Pipe pipe() {
        return pipe;
    }

    /** Tells whether the pipe has room, and so wants its socket read. */
    public boolean isReading() {
        return channel.config().isAutoRead();
    }

    /** Makes one read, which takes as many of the bytes as the pipe has room for. */
    public void read(ByteBuffer arrived) {
        ByteBuf target = ReceiveAllocator.of(channel).newHandle().allocate(channel.alloc());
        int count = Math.min(target.writableBytes(), arrived.remaining());
        target.writeBytes(arrived.slice(arrived.position(), count));
        arrived.position(arrived.position() + count);
        channel.pipeline().fireChannelRead(target);
    }

    /** Takes the oldest write, which frees its slot, or returns null if there is none. */
    public byte[] takeWritten() {
        ByteBuf written = channel.readOutbound();
        if (written == null) {
            return null;
        }
        byte[] bytes = new byte[written.readableBytes()];
        written.readBytes(bytes).release();
        return bytes;
    }
}
