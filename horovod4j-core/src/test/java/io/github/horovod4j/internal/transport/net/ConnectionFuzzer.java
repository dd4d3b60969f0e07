package io.github.horovod4j.internal.transport.net;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.fuzz.FuzzInput;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.tcp.EmbeddedSocket;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/**
 * Feeds a connection its bytes, in reads of any size: the handshake, then messages, then after a hand-over the packets
 * of a pipe. What comes out must be just what a plain reading of the whole stream finds.
 */
public final class ConnectionFuzzer implements ConnectionHandler {
    private static final PipeShape SHAPE = new PipeShape(2, 40);

    // The bits of the first choice.
    private static final int DIALS = 1;
    private static final int KNOWS_SECRET = 2;
    private static final int READS_LATE = 4;

    // What a message of one byte can make the handler do.
    private static final byte HAND_OVER = 1;
    private static final byte REFUSE = 2;

    private final List<ByteBuffer> delivered = new ArrayList<>();
    private final EmbeddedConnection end;
    private EmbeddedSocket socket;
    private boolean opened;
    private IOException endReason;

    private ConnectionFuzzer(Handshake.Role role) {
        end = new EmbeddedConnection(role, this);
    }

    public static boolean run(FuzzInput input) {
        int mode = input.choice();
        byte[] cuts = input.chunk();
        byte[] body = input.rest();
        ConnectionFuzzer fuzzer =
                new ConnectionFuzzer((mode & DIALS) != 0 ? Handshake.Role.DIALER : Handshake.Role.LISTENER);
        byte[] handshake = (mode & KNOWS_SECRET) != 0 ? fuzzer.end.honestHandshake() : new byte[0];
        ByteBuffer stream = ByteBuffer.allocate(handshake.length + body.length);
        boolean accepted = fuzzer.feed(stream.put(handshake).put(body).flip(), cuts, (mode & READS_LATE) != 0);

        assertThat(fuzzer.opened).as("opened").isEqualTo(handshake.length > 0);
        assertThat(fuzzer.delivered).isEqualTo(fuzzer.opened ? contentsOf(ByteBuffer.wrap(body)) : List.of());
        return accepted;
    }

    /** With {@code readsLate} no packet is taken before the end, as when Netty drains a socket that has closed. */
    private boolean feed(ByteBuffer stream, byte[] cuts, boolean readsLate) {
        for (int read = 0; stream.hasRemaining() && end.channel.isOpen(); read++) {
            int most = cuts.length == 0 ? stream.remaining() : 1 + Byte.toUnsignedInt(cuts[read % cuts.length]);
            ByteBuffer piece = stream.slice(stream.position(), Math.min(most, stream.remaining()));
            if (socket == null) {
                end.channel.writeInbound(Unpooled.copiedBuffer(piece));
                piece.position(piece.limit());
            } else {
                socket.read(piece);
            }
            stream.position(stream.position() + piece.position());
            if (!readsLate) {
                takePackets();
            }
        }
        takePackets();
        boolean accepted =
                end.channel.isOpen() && (socket == null || socket.pipe().endReason() == null);
        if (!accepted) {
            checkCauseIsNamed();
        }
        end.channel.finishAndReleaseAll();
        return accepted;
    }

    private void takePackets() {
        for (Packet packet;
                socket != null && (packet = socket.pipe().peek()) != null;
                socket.pipe().release()) {
            delivered.add(ByteBuffer.allocate(packet.lengthBytes())
                    .put(packet.bytes())
                    .flip());
        }
    }

    private void checkCauseIsNamed() {
        if (socket != null) {
            assertThat(socket.pipe().endReason()).contains("malformed");
            return;
        }
        Throwable cause = endReason;
        while (cause.getCause() != null) {
            cause = cause.getCause();
        }
        assertThat(cause).isInstanceOfAny(ProtocolException.class, MalformedMessageException.class);
    }

    @Override
    public void opened(Connection connection) {
        opened = true;
    }

    @Override
    public void received(Connection connection, WireReader message) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (ByteBuffer one = ByteBuffer.allocate(1); message.hasMore(); bytes.write(one.get(0))) {
            message.raw(one, 1);
        }
        ByteBuffer whole = ByteBuffer.wrap(bytes.toByteArray());
        delivered.add(whole);
        MalformedMessageException.require(!says(whole, REFUSE), "it asks to be refused");
        if (says(whole, HAND_OVER)) {
            connection.handOver(channel -> {
                socket = new EmbeddedSocket(end.channel, SHAPE);
                return socket.handler();
            });
        }
    }

    @Override
    public void ended(IOException reason) {
        endReason = reason;
    }

    private static boolean says(ByteBuffer message, byte word) {
        return message.limit() == 1 && message.get(0) == word;
    }

    /** Returns the messages and packets before the first that is cut short, too long or refused. */
    private static List<ByteBuffer> contentsOf(ByteBuffer stream) {
        List<ByteBuffer> contents = new ArrayList<>();
        boolean packets = false;
        while (stream.remaining() >= Integer.BYTES) {
            int header = packets ? Long.BYTES : Integer.BYTES;
            int length =
                    stream.order(packets ? Packet.ORDER : ByteOrder.BIG_ENDIAN).getInt(stream.position());
            long frameBytes = header + (packets ? (length + 7L) / 8 * 8 : length);
            if (length < 0 || frameBytes > stream.remaining() || (packets && length > SHAPE.slotBytes())) {
                break;
            }
            ByteBuffer content = stream.slice(stream.position() + header, length);
            contents.add(content);
            stream.position(stream.position() + (int) frameBytes);
            if (!packets && says(content, REFUSE)) {
                break;
            }
            packets |= says(content, HAND_OVER);
        }
        return contents;
    }

    public static List<byte[]> samples() {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        body.writeBytes(new byte[] {0, 0, 0, 3, 7, 8, 9, 0, 0, 0, 0, 0, 0, 0, 1, HAND_OVER});
        EmbeddedSocket writer = EmbeddedSocket.open(SHAPE);
        for (int length : new int[] {1, 40, 0, 17, 40, 8, 33}) {
            writer.pipe().claim().bytes().put((byte) length);
            writer.pipe().commit(length);
            body.writeBytes(writer.takeWritten());
        }
        List<byte[]> samples = new ArrayList<>();
        for (int mode : new int[] {0, DIALS, READS_LATE}) {
            for (byte[] cuts : new byte[][] {{}, {0}, {70, 2, 30}}) {
                samples.add(new FuzzInput.Builder()
                        .choice(KNOWS_SECRET | mode)
                        .chunk(cuts)
                        .rest(body.toByteArray())
                        .build());
            }
        }
        byte[] greeting =
                new Handshake(Handshake.Role.DIALER, new Secret("another secret"), EmbeddedConnection.TLS).greeting();
        samples.add(new FuzzInput.Builder()
                .choice(0)
                .chunk(new byte[0])
                .rest(greeting)
                .build());
        return samples;
    }
}
