package io.github.horovod4j.internal.net;

import io.github.horovod4j.Handle;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Says where a socket's next read goes. Netty keeps a channel's first allocator for life, so this one can change. */
public final class ReadTarget extends DefaultMaxMessagesRecvByteBufAllocator {
    private static final int SET_UP_READ_BYTES = 4096;

    private @Nullable Supplier<ByteBuf> target;

    public static ReadTarget of(Channel channel) {
        return channel.config().getRecvByteBufAllocator();
    }

    /** From now on each read is appended to the direct, unreleasable buffer that {@code newTarget} returns. */
    public void redirect(Supplier<ByteBuf> newTarget) {
        target = newTarget;
    }

    @Override
    @SuppressWarnings("deprecation")
    public Handle newHandle() {
        return new MaxMessageHandle() {
            @Override
            public ByteBuf allocate(ByteBufAllocator allocator) {
                return target == null ? allocator.ioBuffer(guess()) : target.get();
            }

            @Override
            public int guess() {
                return SET_UP_READ_BYTES;
            }
        };
    }
}
