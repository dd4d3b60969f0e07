package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** One question to one server, or the run of them that moves a share. */
abstract class Leg {
    private final int server;

    /** The {@code server} counts from 0 among the servers. */
    Leg(int server) {
        this.server = server;
    }

    final int server() {
        return server;
    }

    abstract Verb verb();

    /** Writes the next question into {@code packet}, and returns whether it is the last. */
    abstract boolean ask(WireWriter header, ByteBuffer packet);

    /** Takes the body of an answer, and returns whether it is the last. */
    abstract boolean hear(ByteBuffer packet);

    /** Returns a leg of one question. Its body is written only as it leaves. */
    static Leg note(int server, Verb verb, Consumer<WireWriter> body, Consumer<WireReader> answer) {
        return new Leg(server) {
            @Override
            Verb verb() {
                return verb;
            }

            @Override
            boolean ask(WireWriter header, ByteBuffer packet) {
                body.accept(header);
                packet.put(header.array(), 0, header.lengthBytes());
                return true;
            }

            @Override
            boolean hear(ByteBuffer packet) {
                answer.accept(new WireReader(packet));
                return true;
            }
        };
    }
}
