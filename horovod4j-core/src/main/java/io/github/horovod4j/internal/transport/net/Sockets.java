package io.github.horovod4j.internal.transport.net;

import io.github.horovod4j.internal.memory.NoInline;
import io.github.horovod4j.internal.text.Words;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.socket.DuplexChannel;
import java.io.IOException;

/** Channel operations whose futures nobody needs: a failure reaches the channel's handler, or ends the channel. */
@SuppressWarnings("FutureReturnValueIgnored")
public final class Sockets {
    private Sockets() {}

    /** Queues bytes, to leave with the next {@link #send}. */
    public static void queue(Channel channel, ByteBuf bytes) {
        NoInline.call(() -> channel.write(bytes, channel.voidPromise()));
    }

    public static void send(Channel channel, ByteBuf bytes) {
        NoInline.call(() -> channel.writeAndFlush(bytes, channel.voidPromise()));
    }

    /** Sends what is queued, and then the end of the stream. */
    public static void finish(Channel channel) {
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(flushed -> ((DuplexChannel) channel).shutdownOutput());
    }

    public static void close(Channel channel) {
        channel.close();
    }

    /** Has {@link Network#run} throw a fault for which the peer is not to blame. */
    public static void reportOwnFault(Channel channel, Throwable fault) {
        if (channel.eventLoop() instanceof DrivenEventLoop loop) {
            loop.fail(fault);
        }
    }

    /** Turns what a handler caught into the reason why its socket ends. An error is never the peer's doing. */
    static IOException asReason(Channel channel, Throwable error) {
        if (error instanceof Error) {
            reportOwnFault(channel, error);
        }
        return error instanceof IOException reason ? reason : new IOException(Words.reason(error), error);
    }
}
