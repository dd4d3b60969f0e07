package io.github.horovod4j.internal.bootstrap.rendezvous;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.ConnectionHandler;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One call to an address that may be the rendezvous's, and what has been heard on it. */
final class RendezvousConnection implements ConnectionHandler {
    @Nullable
    Roster roster;

    @Nullable
    JobFailedException failure;

    @Nullable
    IOException endReason;

    boolean started;
    boolean supervised;

    private @Nullable Connection connection;
    private Runnable hangUp = () -> {};

    static RendezvousConnection start(Network network, InetAddress address, int port) {
        RendezvousConnection attempt = new RendezvousConnection();
        InetAddress target = address.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : address;
        attempt.hangUp = network.dial(new InetSocketAddress(target, port), attempt);
        return attempt;
    }

    boolean isOpen() {
        return connection != null && !hasEnded();
    }

    boolean hasEnded() {
        return endReason != null;
    }

    /** Tells whether something answered that is not this job's rendezvous. */
    boolean isWrongService() {
        return endReason instanceof ProtocolException;
    }

    Connection connection() {
        return requireNonNull(connection);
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
        switch (message.choice(List.of(Reply.values()))) {
            case ROSTER -> roster = Roster.read(message).seenFrom(from.remoteAddress());
            case STARTED -> started = true;
            case SUPERVISED -> supervised = true;
            case FAILED -> failure = Reply.readFailure(message);
        }
    }

    @Override
    public void ended(IOException reason) {
        endReason = reason;
    }
}
