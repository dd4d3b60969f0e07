package io.github.horovod4j.internal.transport.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.netty.buffer.ByteBuf;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;

/** A production connection with no socket beneath it. */
public final class EmbeddedConnection {
    private static final Secret SECRET = new Secret("a secret for tests");
    static final Tls TLS = Tls.onRequest();

    final EmbeddedChannel channel = new EmbeddedChannel(false, false);
    private final Handshake.Role role;
    private final Connection connection;

    EmbeddedConnection(Handshake.Role role, ConnectionHandler handler) {
        this.role = role;
        connection = new Connection(channel, handler);
        HandshakeHandler handshakeHandler = new HandshakeHandler(
                new Handshake(role, SECRET, TLS),
                TLS,
                Duration.ofHours(1).toNanos(),
                (unused, reason) -> handler.ended(reason));
        channel.config().setRecvByteBufAllocator(new ReceiveAllocator());
        channel.pipeline().addLast(handshakeHandler, connection.decoder());
        try {
            channel.register();
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    /** Returns a connection that takes any message, and never brings one. */
    public static Connection sink() {
        return new EmbeddedConnection(Handshake.Role.LISTENER, new ConnectionHandler() {
                    @Override
                    public void opened(Connection connection) {}

                    @Override
                    public void received(Connection connection, WireReader message) {}

                    @Override
                    public void ended(IOException reason) {}
                })
                .connection;
    }

    /** Returns the greeting and the proof of a peer that knows the secret. */
    byte[] honestHandshake() {
        boolean dials = role == Handshake.Role.DIALER;
        Handshake.Role peerRole = dials ? Handshake.Role.LISTENER : Handshake.Role.DIALER;
        ByteBuf written = channel.readOutbound();
        byte[] ours = new byte[Handshake.GREETING_BYTES];
        written.readBytes(ours).release();
        byte[] theirs = new Handshake(peerRole, SECRET, TLS).greeting();
        byte[] noTls = new byte[Tls.FINGERPRINT_BYTES];
        byte[] proof = SECRET.prove(peerRole.name().getBytes(UTF_8), theirs, ours, noTls);
        return ByteBuffer.allocate(theirs.length + Handshake.PROOF_BYTES)
                .put(theirs)
                .put(noTls)
                .put(proof)
                .array();
    }
}
