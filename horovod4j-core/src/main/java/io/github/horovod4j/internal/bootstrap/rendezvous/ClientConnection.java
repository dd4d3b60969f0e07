package io.github.horovod4j.internal.bootstrap.rendezvous;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.ConnectionHandler;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.wire.Records;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** One call to a rendezvous or a launcher. Whoever runs the network takes the messages that have come. */
public final class ClientConnection implements ConnectionHandler {
    private final Queue<Record> inbox = new ArrayDeque<>();
    private final Class<?>[] expected;
    private final Runnable hangUp;
    private @Nullable Connection connection;
    private @Nullable IOException endReason;

    ClientConnection(Network network, InetSocketAddress address, Class<?>[] expected) {
        this.expected = expected;
        hangUp = network.dial(address, this);
    }

    /** Returns the connection, once it has been open. */
    public Connection connection() {
        return requireNonNull(connection);
    }

    public Queue<Record> inbox() {
        return inbox;
    }

    /** Returns null until the call has ended. It is a {@link ProtocolException} if the wrong service has answered. */
    public @Nullable IOException endReason() {
        return endReason;
    }

    boolean isOpen() {
        return connection != null && endReason == null;
    }

    void hangUp() {
        hangUp.run();
    }

    @Override
    public void opened(Connection opened) {
        connection = opened;
    }

    @Override
    public void received(Connection from, WireReader message) {
        inbox.add(Records.read(message, expected));
    }

    @Override
    public void ended(IOException reason) {
        endReason = reason;
    }
}
