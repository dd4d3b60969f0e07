package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One server's part of one table. */
final class Shard {
    final Tensor values;
    final Clocks clocks;
    final ShardOptimizer optimizer;
    private final Reducers reducers;
    private final boolean synchronous;
    private long roundsEnded;

    /** Whoever holds the lock. */
    @Nullable
    Transaction transaction;

    Shard(Tensor values, Clocks clocks, Reducers reducers, boolean synchronous) {
        this.values = values;
        this.clocks = clocks;
        this.reducers = reducers;
        this.synchronous = synchronous;
        optimizer = new ShardOptimizer(values, reducers);
    }

    /** Tells whether a request of this rank must wait for a transaction. */
    boolean isLockedFor(int rank) {
        return transaction != null && (transaction.owner != rank || transaction.isRunning());
    }

    /** Reads a packet's runs, and checks that they lie in the shard and that their values follow. */
    Runs readRuns(PushPull.Header header, ByteBuffer packet) {
        long[] starts = new long[header.runCount()];
        Runs runs = new Runs(starts.length, header.runLength(), run -> starts[run]);
        long valueBytes = header.update().kind() == Update.Kind.NONE ? 0 : runs.bytesOf(values);
        long bytes = (long) header.runCount() * Long.BYTES + valueBytes;
        require(bytes == PushPull.Header.align(packet).remaining(), "its length is wrong");
        require(!header.update().isGradient() || values.dataType().isFloatingPoint(), "it has a gradient for integers");
        long lastStart = values.elementCount() - runs.length();
        for (int run = 0; run < starts.length; run++) {
            starts[run] = packet.getLong();
            require(starts[run] >= 0 && starts[run] <= lastStart, "it reaches outside the table");
        }
        return runs;
    }

    /** Applies any update but a user's function. */
    void apply(int rank, PushPull.Header header, Runs runs, ByteBuffer pushed) {
        Tensor target = target(header);
        switch (header.update().kind()) {
            case NONE, FUNCTION -> {}
            case ADD -> runs.combine(pushed, target, ReduceOp.SUM, reducers);
            case MAX -> runs.combine(pushed, target, ReduceOp.MAX, reducers);
            case MIN -> runs.combine(pushed, target, ReduceOp.MIN, reducers);
            case REPLACE -> runs.scatter(pushed, target);
            case GRADIENT, MEAN -> {
                if (synchronous) {
                    optimizer.accumulate(rank, header.update(), runs, pushed);
                } else {
                    optimizer.applyGradient(rank, header, runs, pushed);
                }
            }
        }
    }

    /** Appends the cells' values to a response. */
    void pull(PushPull.Header header, Runs runs, ByteBuffer response) {
        require(runs.bytesOf(values) <= PushPull.Header.align(response).remaining(), "it asks for more than fits");
        runs.gather(target(header), response);
    }

    private Tensor target(PushPull.Header header) {
        return header.slot().isEmpty() ? values : optimizer.slot(header.slot());
    }

    /** Ends the round if all have pushed, and only then lets those who wait go on. */
    void release() {
        if (synchronous && clocks.slowest() / 2 > roundsEnded) {
            roundsEnded = clocks.slowest() / 2;
            optimizer.endRound();
        }
        clocks.release();
    }
}
