package io.github.horovod4j.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.net.ReceiveAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

/** Where a socket's bytes lie on their way out and in. */
class SocketMemoryTest {
    private static final int SLOT_BYTES = 32 * 1024;

    private final EmbeddedChannel channel = new EmbeddedChannel();
    private final SocketPipe pipe;

    SocketMemoryTest() {
        channel.config().setRecvByteBufAllocator(new ReceiveAllocator());
        pipe = new SocketPipe(channel, new PipeShape(2, SLOT_BYTES));
        channel.pipeline().addLast(pipe);
    }

    @Test
    void anOffHeapTensorIsWrittenFromWhereItLies() {
        ByteBuffer tensor = ByteBuffer.allocateDirect(SLOT_BYTES);
        pipe.claim().lendOrFill(BufferMemory.of(tensor, Carrier.BYTE), 0, SLOT_BYTES);
        pipe.commit(SLOT_BYTES);
        tensor.put(0, (byte) 7);

        ByteBuf header = channel.readOutbound();
        ByteBuf body = channel.readOutbound();
        assertThat(header.getIntLE(0)).isEqualTo(body.readableBytes());
        assertThat(body.isDirect()).isTrue();
        assertThat(body.getByte(0)).isEqualTo((byte) 7);
    }

    @Test
    void aFullInboxStopsReadingAndLosesNothingThatCameAnyway() {
        int packets = 7;
        int lengthBytes = SLOT_BYTES - 1000;
        for (int i = 0; i < packets; i++) {
            channel.writeInbound(
                    Unpooled.buffer().writeLongLE(lengthBytes).writeByte(i).writeZero(lengthBytes - 1));
        }
        assertThat(channel.config().isAutoRead()).isFalse();
        for (int i = 0; i < packets; i++) {
            assertThat(pipe.peek().bytes().get()).isEqualTo((byte) i);
            pipe.release();
        }
        assertThat(pipe.peek()).isNull();
        assertThat(channel.config().isAutoRead()).isTrue();
    }

    @Test
    void theInboxGrowsOnlyAsItFillsAndKeepsThePacketThatIsBeingRead() {
        ReceiveBuffer inbox = new ReceiveBuffer(SLOT_BYTES);
        inbox.accept(Unpooled.buffer().writeLongLE(8).writeLong(1));
        assertThat(inbox.readTarget().capacity()).isLessThan(SLOT_BYTES / 8);
        assertThat(inbox.peek().bytes().get(8 + 7)).isOne();

        inbox.accept(Unpooled.buffer().writeLongLE(SLOT_BYTES).writeByte(2).writeZero(SLOT_BYTES - 1));
        inbox.release();
        assertThat(inbox.peek().bytes().get()).isEqualTo((byte) 2);
    }
}
