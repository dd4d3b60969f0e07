package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.Conversation;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The socket on which a rank accepts its peers. It opens before the roster exists, and a quick peer can call before the
 * roster has reached this rank, so early callers are put on hold.
 */
public final class Switchboard {
    private record Call(Hello hello, Connection connection) {}

    private final Network network;
    private final List<Call> onHold = new ArrayList<>();
    private @Nullable InetSocketAddress address;
    private BiConsumer<Hello, Connection> answerer = (hello, connection) -> onHold.add(new Call(hello, connection));

    public Switchboard(Network network) {
        this.network = network;
    }

    /** Listens on {@code ownAddress} alone, so that a job that met on loopback stays there. */
    public InetSocketAddress listen(InetAddress ownAddress, PortRange ports) throws IOException {
        if (address == null || !address.getAddress().equals(ownAddress)) {
            address = new InetSocketAddress(
                    ownAddress, network.listen(ownAddress, ports, Caller::new).getPort());
        }
        return address;
    }

    void answerWith(BiConsumer<Hello, Connection> newAnswerer) {
        answerer = newAnswerer;
        onHold.forEach(call -> answerer.accept(call.hello, call.connection));
        onHold.clear();
    }

    private final class Caller implements Conversation {

        @Override
        public void received(Connection connection, WireReader message) {
            answerer.accept(Hello.read(message), connection);
        }

        @Override
        public void ended(IOException reason) {
            Log.debug("A connection ended before it became a pipe: " + reason);
        }
    }
}
