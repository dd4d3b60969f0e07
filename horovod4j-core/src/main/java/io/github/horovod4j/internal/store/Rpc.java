package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;

/**
 * A request to one server, and its response. Either may take several packets. A request's packet has a {@link Type},
 * an id, a table's number and a body. A response's has that id, a flag for an error, and a body.
 */
abstract class Rpc {
    /** Counts from 0 among the servers. */
    final int server;

    final Type type;

    Rpc(int server, Type type) {
        this.server = server;
        this.type = type;
    }

    /** Writes the request's next packet, and returns whether it is the last. */
    abstract boolean writeRequest(WireWriter header, ByteBuffer packet);

    /** Reads the body of the response's next packet, and returns whether it is the last. */
    abstract boolean readResponse(ByteBuffer packet);

    /** Returns an RPC of one packet each way. Its body is written only as it leaves. */
    static Rpc unary(int server, Type type, Consumer<WireWriter> body, Consumer<WireReader> response) {
        return new Rpc(server, type) {
            @Override
            boolean writeRequest(WireWriter header, ByteBuffer packet) {
                body.accept(header);
                packet.put(header.array(), 0, header.lengthBytes());
                return true;
            }

            @Override
            boolean readResponse(ByteBuffer packet) {
                response.accept(new WireReader(packet));
                return true;
            }
        };
    }

    /** What a request asks of the server. */
    enum Type {
        /** Pushes to some cells, pulls them, or both. The body starts with a {@link PushPull.Header}. */
        PUSH_PULL,
        /** Commits or rolls back a {@link Transaction}. */
        END_TRANSACTION,
        /** Moves the client's clock on, and is answered once all clocks have reached a given time. */
        CLOCK,
        CREATE,
        DESTROY,
        /** Asks for the optimizer's count of steps and the names of its slots. */
        GET_OPTIMIZER,
        /** Sets those, and zeroes the slots. */
        RESET_OPTIMIZER,
        /** Is answered once every rank has arrived or finished. */
        BARRIER,
        /** Says that the client will send no more, and is answered once all have. */
        FINISH;

        static final List<Type> ALL = List.of(values());
    }
}
