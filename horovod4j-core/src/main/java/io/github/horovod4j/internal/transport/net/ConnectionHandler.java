package io.github.horovod4j.internal.transport.net;

import io.github.horovod4j.internal.transport.wire.WireReader;
import java.io.IOException;

/** Gets the events of a {@link Connection}. If a method throws, the connection ends. */
public interface ConnectionHandler {
    /** The other end has proved the secret. */
    default void opened(Connection connection) {}

    void received(Connection connection, WireReader message);

    /** The connection failed to open, or is closed. A {@link ProtocolException} means that trying again is useless. */
    void ended(IOException reason);
}
