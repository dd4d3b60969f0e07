package io.github.horovod4j.internal.transport.net;

import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.Records;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.DecoderException;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** An authenticated socket that carries whole messages, until it closes or is handed over to carry packets. */
public final class Connection {
    /** The longest message is the roster. This holds that of the most ranks, with the longest host names. */
    static final int MAX_MESSAGE_BYTES = 32 << 20;

    /** After a fault of its own this end keeps the socket for so long, so that the peer first hears why. */
    private static final long FAULT_LINGER_MILLIS = 1000;

    private final Channel channel;
    private final ConnectionHandler handler;
    private final Decoder decoder = new Decoder();
    private @Nullable IOException failure;

    Connection(Channel channel, ConnectionHandler handler) {
        this.channel = channel;
        this.handler = handler;
    }

    ChannelHandler decoder() {
        return decoder;
    }

    /** Returns this end's address on the route to the other. */
    public InetAddress localAddress() {
        return ((InetSocketAddress) channel.localAddress()).getAddress();
    }

    public InetAddress remoteAddress() {
        return ((InetSocketAddress) channel.remoteAddress()).getAddress();
    }

    public void send(Record message) {
        send(Records.write(message));
    }

    public void send(WireWriter message) {
        int length = message.lengthBytes();
        if (channel.isActive() && channel.bytesBeforeWritable() > MAX_MESSAGE_BYTES) {
            fail(new IOException("it does not read what it is sent"));
        }
        if (admits(length)) {
            Sockets.send(
                    channel,
                    Unpooled.buffer(Integer.BYTES + length).writeInt(length).writeBytes(message.array(), 0, length));
        }
    }

    /** Gives the socket, and any bytes after the last message, to {@code successor}. The handler gets no more. */
    public void handOver(Function<Channel, ChannelHandler> successor) {
        channel.pipeline().addLast(successor.apply(channel)).remove(decoder);
    }

    public void close() {
        Sockets.close(channel);
    }

    /** Ends the connection if a message is too long for it. */
    private boolean admits(int lengthBytes) {
        if (lengthBytes < 0 || lengthBytes > MAX_MESSAGE_BYTES) {
            fail(new ProtocolException("a message of " + Integer.toUnsignedString(lengthBytes)
                    + " bytes is over the limit of " + MAX_MESSAGE_BYTES));
        }
        return failure == null;
    }

    private void fail(IOException reason) {
        if (failure == null) {
            failure = reason;
            close();
        }
    }

    private final class Decoder extends ByteToMessageDecoder {
        private boolean skipsInput;

        @Override
        public void channelActive(ChannelHandlerContext context) {
            handler.opened(Connection.this);
        }

        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> unused) {
            if (in.readableBytes() < Integer.BYTES) {
                return;
            }
            int length = in.getInt(in.readerIndex());
            if (skipsInput || !admits(length)) {
                in.skipBytes(in.readableBytes());
            } else if (in.readableBytes() >= Integer.BYTES + length) {
                byte[] message = new byte[length];
                in.skipBytes(Integer.BYTES).readBytes(message);
                handler.received(Connection.this, new WireReader(ByteBuffer.wrap(message)));
            }
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored")
        public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
            Throwable cause = error instanceof DecoderException && error.getCause() != null ? error.getCause() : error;
            if (cause instanceof IOException || cause instanceof MalformedMessageException) {
                fail(Sockets.asReason(channel, cause));
            } else {
                Sockets.reportOwnFault(channel, cause);
                skipsInput = true;
                context.executor().schedule(Connection.this::close, FAULT_LINGER_MILLIS, TimeUnit.MILLISECONDS);
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            handler.ended(failure == null ? new EOFException("the connection closed") : failure);
        }
    }
}
