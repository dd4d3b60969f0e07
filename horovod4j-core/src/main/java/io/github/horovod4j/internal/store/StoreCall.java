package io.github.horovod4j.internal.store;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.text.Words;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One call of a user, as phases. A phase starts once every RPC of the one before has had its response. */
final class StoreCall {
    /** How a phase is ordered with the client's other calls. */
    enum Ordering {
        /** Pipes keep their order, so if it is the last, the table's next call may follow at once. */
        PIPELINED,
        /** It waits for other ranks, and the table's next call waits for it. */
        BLOCKING,
        /** It locks a shard, and no other call of this client may send until the lock's release has been sent. */
        LOCKING
    }

    record Phase(Ordering ordering, List<Rpc> rpcs) {}

    final int table;
    final Completion completion;

    // Once the call has been submitted, the rest is the engine's.
    final Deque<Phase> phases = new ArrayDeque<>();
    int openRpcs;
    boolean holdsTable = true;

    @Nullable
    OperationFailedException failure;

    StoreCall(int table, String description) {
        this.table = table;
        completion = new Completion(Words.ownName(ClientPipe.shortened(description)));
    }

    StoreCall then(Ordering ordering, List<Rpc> rpcs) {
        phases.add(new Phase(ordering, rpcs));
        return this;
    }
}
