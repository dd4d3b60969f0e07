package io.github.horovod4j.internal.net;

import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.wire.WireReader;
import io.github.horovod4j.internal.wire.WireWriter;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A socket that carries a handshake, then whole messages, until it closes or is handed over to carry packets. */
public final class Connection {
    private static final int MAX_MESSAGE_BYTES = 32 << 20;

    private final Channel channel;
    private final Handshake handshake;
    private final long handshakeNanos;
    private final Conversation conversation;
    private final Decoder decoder = new Decoder();
    private IOException endReason = new EOFException("the connection closed");

    Connection(Channel channel, Handshake handshake, long handshakeNanos, Conversation conversation) {
        this.channel = channel;
        this.handshake = handshake;
        this.handshakeNanos = handshakeNanos;
        this.conversation = conversation;
    }

    ChannelHandler handler() {
        return decoder;
    }

    /** Returns this end's address on the route to the other. */
    public InetAddress localAddress() {
        return ((InetSocketAddress) channel.localAddress()).getAddress();
    }

    public void send(WireWriter message) {
        int length = message.lengthBytes();
        write(Unpooled.buffer(Integer.BYTES + length).writeInt(length).writeBytes(message.array(), 0, length));
    }

    /** Gives the socket, and any bytes after the last message, to a new handler. The conversation hears no more. */
    public void handOver(Function<Channel, ChannelHandler> successor) {
        channel.pipeline().addLast(successor.apply(channel)).remove(decoder);
    }

    public void close() {
        Sockets.close(channel);
    }

    private void write(ByteBuf bytes) {
        Sockets.send(channel, bytes);
    }

    private void fail(IOException reason) {
        if (channel.isOpen()) {
            endReason = reason;
            close();
        }
    }

    private final class Decoder extends ByteToMessageDecoder {
        private @Nullable Future<?> deadline;

        @Override
        public void channelActive(ChannelHandlerContext context) {
            Runnable giveUp =
                    () -> fail(new SocketTimeoutException("it did not answer in " + Words.seconds(handshakeNanos)));
            deadline = context.executor().schedule(giveUp, handshakeNanos, TimeUnit.NANOSECONDS);
            write(Unpooled.wrappedBuffer(handshake.greeting()));
        }

        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> unused) throws IOException {
            if (endReason instanceof ProtocolException) {
                in.skipBytes(in.readableBytes());
            } else if (handshake.isComplete()) {
                decodeMessage(in);
            } else if (in.readableBytes() >= handshake.expectedBytes()) {
                decodeHandshake(in);
            }
        }

        private void decodeHandshake(ByteBuf in) {
            try {
                handshake.receive(take(in, handshake.expectedBytes()), reply -> write(Unpooled.wrappedBuffer(reply)));
            } catch (ProtocolException e) {
                endReason = e;
                close();
            }
            if (handshake.isComplete()) {
                cancelDeadline();
                conversation.opened(Connection.this);
            }
        }

        private void decodeMessage(ByteBuf in) throws ProtocolException {
            if (in.readableBytes() < Integer.BYTES) {
                return;
            }
            int length = in.getInt(in.readerIndex());
            if (length < 0 || length > MAX_MESSAGE_BYTES) {
                throw new ProtocolException("it sent a message of " + length + " bytes");
            }
            if (in.readableBytes() >= Integer.BYTES + length) {
                byte[] message = take(in.skipBytes(Integer.BYTES), length);
                conversation.received(Connection.this, new WireReader(ByteBuffer.wrap(message)));
            }
        }

        private byte[] take(ByteBuf in, int length) {
            byte[] bytes = new byte[length];
            in.readBytes(bytes);
            return bytes;
        }

        private void cancelDeadline() {
            if (deadline != null) {
                deadline.cancel(false);
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
            fail(new IOException(Words.reason(error), error));
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            cancelDeadline();
            conversation.ended(endReason);
        }
    }
}
