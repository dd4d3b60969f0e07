package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.ConnectionHandler;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.wire.Records;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The socket on which a rank accepts its peers. It opens before the roster exists, and a quick peer can dial before the
 * roster has reached this rank, so early connections are queued.
 */
public final class Acceptor {

    private final Network network;

    /** One entry at most for each connection that has proved the secret. */
    private final Map<Connection, Hello> queued = new LinkedHashMap<>();

    private @Nullable InetSocketAddress address;
    private BiConsumer<Connection, Hello> consumer = queued::put;

    public Acceptor(Network network) {
        this.network = network;
    }

    /** Listens on {@code ownAddress} alone, so that a job that began on loopback stays there. */
    public InetSocketAddress listen(InetAddress ownAddress, PortRange ports) throws IOException {
        if (address == null || !address.getAddress().equals(ownAddress)) {
            address = new InetSocketAddress(
                    ownAddress,
                    network.listen(ownAddress, ports, HelloReader::new).getPort());
        }
        return address;
    }

    void start(BiConsumer<Connection, Hello> newConsumer) {
        consumer = newConsumer;
        queued.forEach(consumer);
        queued.clear();
    }

    private final class HelloReader implements ConnectionHandler {

        @Override
        public void received(Connection connection, WireReader message) {
            consumer.accept(connection, (Hello) Records.read(message, Hello.class));
        }

        @Override
        public void ended(IOException reason) {
            Log.debug("A connection ended before it became a pipe: " + reason);
        }
    }
}
