package io.github.horovod4j.internal.controller;

import io.github.horovod4j.internal.memory.NoInline;
import io.github.horovod4j.internal.op.Operation;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.Response;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What this rank has to tell some of its neighbours. Entries gather, and all those neighbours get the same bytes. */
final class MessageWriter {
    /** The kinds of entry. */
    enum Kind {
        REQUEST,
        JOINED,
        DECISION,
        ALL_JOINED,
        RESPONSE;

        static final List<Kind> ALL = List.of(values());
    }

    private final int[] readers;
    private final Controller.Sender sender;
    private final WireWriter message = new WireWriter();

    /** What the readers take each cache id to mean. */
    private @Nullable Operation[] sentById = {};

    MessageWriter(int[] readers, Controller.Sender sender) {
        this.readers = readers;
        this.sender = sender;
    }

    void add(Kind kind, MergedRequest merged) {
        if (readers.length > 0) {
            message.choice(kind);
            write(merged.operation);
            merged.write(message);
        }
    }

    void add(Kind kind, Senders.Joiner joiner) {
        if (readers.length > 0) {
            joiner.write(message.choice(kind));
        }
    }

    void add(Response response) {
        if (readers.length > 0) {
            message.choice(Kind.RESPONSE).number(response.requests().size());
            for (Request request : response.requests()) {
                write(request.operation);
            }
            response.options().write(message);
        }
    }

    /** Writes 2n+2 for the operation that is number n, or else the whole: after 2n+1 to keep it so, or after 0. */
    @SuppressWarnings("ReferenceEquality")
    private void write(Operation operation) {
        int id = operation.cacheId();
        if (id >= 0 && id < sentById.length && sentById[id] == operation) {
            message.number(2L * id + 2);
        } else {
            NoInline.call(() -> writeInFull(operation));
        }
    }

    private void writeInFull(Operation operation) {
        int id = operation.cacheId();
        if (id != Operation.UNCACHED) {
            sentById = with(sentById, id, operation);
        }
        operation
                .signature()
                .write(message.number(id == Operation.UNCACHED ? 0 : 2L * id + 1)
                        .text(operation.name()));
    }

    private static @Nullable Operation[] with(@Nullable Operation[] byId, int id, Operation operation) {
        @Nullable Operation[] table = id < byId.length ? byId : Arrays.copyOf(byId, Math.max(id + 1, 2 * byId.length));
        table[id] = operation;
        return table;
    }

    void send() {
        if (message.lengthBytes() > 0) {
            for (int reader : readers) {
                sender.send(reader, message);
            }
            message.clear();
        }
    }

    /** Reads the operations that one neighbour writes, as this rank's own instances. */
    static final class OperationReader {
        private final ResponseCache cache;
        private @Nullable Operation[] byId = {};

        OperationReader(ResponseCache cache) {
            this.cache = cache;
        }

        Operation read(WireReader in) {
            int code = in.number(2 * cache.capacity());
            int id = (code - 1) / 2;
            if (code == 0 || code % 2 == 1) {
                Operation[] whole = new Operation[1];
                NoInline.call(() -> whole[0] = cache.intern(in.text(), Signature.read(in)));
                byId = code == 0 ? byId : with(byId, id, whole[0]);
                return whole[0];
            }
            Operation known = id < byId.length ? byId[id] : null;
            if (known == null) {
                throw new MalformedMessageException("it names an operation by a number that it has never explained");
            }
            return known;
        }
    }
}
