package io.github.horovod4j.internal.transport.net;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Says where a socket's next read goes. Netty keeps a channel's first allocator for life, so this one can change. */
public final class ReceiveAllocator extends DefaultMaxMessagesRecvByteBufAllocator {
    private static final int HANDSHAKE_READ_BYTES = 128;
    private static final int MESSAGE_READ_BYTES = 4096;
    private static final int CIPHERTEXT_READ_BYTES = 64 * 1024;

    private int readBytes = HANDSHAKE_READ_BYTES;
    private boolean encrypted;
    private Supplier<@Nullable ByteBuf> target = () -> null;

    public static ReceiveAllocator of(Channel channel) {
        return channel.config().getRecvByteBufAllocator();
    }

    void expectMessages() {
        readBytes = MESSAGE_READ_BYTES;
    }

    void expectCiphertext() {
        readBytes = CIPHERTEXT_READ_BYTES;
        encrypted = true;
    }

    /**
     * From now on each read is appended to the direct, unreleasable buffer that {@code newTarget} returns. If it
     * returns none, or the bytes must first be decrypted, they come in a buffer of their own.
     */
    public void redirect(Supplier<@Nullable ByteBuf> newTarget) {
        if (!encrypted) {
            target = newTarget;
        }
    }

    @Override
    @SuppressWarnings("deprecation")
    public Handle newHandle() {
        return new MaxMessageHandle() {
            @Override
            public ByteBuf allocate(ByteBufAllocator allocator) {
                ByteBuf given = target.get();
                return given == null ? allocator.ioBuffer(readBytes) : given;
            }

            @Override
            public int guess() {
                return readBytes;
            }
        };
    }
}
