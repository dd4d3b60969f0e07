package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.net.Sockets;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import java.io.IOException;
import java.net.ProtocolException;

/** Netty's handler for the socket of an open pipe. Its closing is how a peer's death is noticed at once. */
abstract class PipeHandler extends ChannelInboundHandlerAdapter {
    final Channel channel;
    private String endReason = "its connection closed";

    PipeHandler(Channel channel) {
        this.channel = channel;
        // A failed write must not close the socket before the peer's last packets have been read.
        channel.config().setOption(ChannelOption.AUTO_CLOSE, false);
    }

    abstract Pipe pipe();

    abstract void ended(String reason);

    /** Stops reading from any tensor, even if that breaks the pipe. */
    void returnLoans() {}

    /** Sends what is queued and then the end of the stream, to which the peer replies by closing. */
    void finish() {
        Sockets.finish(channel);
    }

    /** Tells whether closing now could lose packets. A socket closed with unread input discards its unsent output. */
    abstract boolean needsLinger();

    @Override
    public final void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        if (error instanceof ProtocolException) {
            endReason = Words.reason(error);
            Sockets.close(channel);
        } else if (!(error instanceof IOException)) {
            // The socket stays open, so that the peer hears why.
            Sockets.reportOwnFault(channel, error);
        }
    }

    @Override
    public final void channelInactive(ChannelHandlerContext context) {
        ended(endReason);
    }
}
