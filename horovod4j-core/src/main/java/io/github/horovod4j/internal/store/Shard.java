package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One server's part of one table. */
final class Shard {
    final String name;
    final Tensor values;
    final Clocks clocks;
    final ShardOptimizer optimizer;
    private final ElementRuns elementRuns;
    private final boolean synchronous;
    private long roundsEnded;

    /** Whoever holds the lock. */
    @Nullable
    Transaction transaction;

    Shard(String name, Tensor values, Clocks clocks, ElementRuns elementRuns, boolean synchronous) {
        this.name = name;
        this.values = values;
        this.clocks = clocks;
        this.elementRuns = elementRuns;
        this.synchronous = synchronous;
        optimizer = new ShardOptimizer(values, elementRuns);
    }

    /** Tells whether a request of this rank must wait for a transaction. */
    boolean isLockedFor(int rank) {
        return transaction != null && (transaction.owner != rank || transaction.isRunning());
    }

    /** Reads where a packet's runs start, and checks that they lie in the shard and that their values follow. */
    long[] readStarts(PushPull.Header header, ByteBuffer packet) {
        long elements = (long) header.runCount() * header.runLength();
        boolean hasValues = header.update().kind() != Update.Kind.NONE;
        long bytes = (long) header.runCount() * Long.BYTES
                + (hasValues ? elements * values.dataType().bytes() : 0);
        require(
                elements <= Integer.MAX_VALUE
                        && bytes == PushPull.Header.align(packet).remaining(),
                "its length is wrong");
        require(!header.update().isGradient() || values.dataType().isFloatingPoint(), "it has a gradient for integers");
        long lastStart = values.elementCount() - header.runLength();
        long[] starts = new long[header.runCount()];
        for (int run = 0; run < starts.length; run++) {
            starts[run] = packet.getLong();
            require(starts[run] >= 0 && starts[run] <= lastStart, "it reaches outside the table");
        }
        return starts;
    }

    /** Applies any update but a user's function. */
    void apply(int rank, PushPull.Header header, long[] starts, ByteBuffer pushed) {
        Tensor target = target(header);
        int runLength = header.runLength();
        switch (header.update().kind()) {
            case NONE, FUNCTION -> {}
            case ADD -> elementRuns.combine(ReduceOp.SUM, target, starts, runLength, pushed);
            case MAX -> elementRuns.combine(ReduceOp.MAX, target, starts, runLength, pushed);
            case MIN -> elementRuns.combine(ReduceOp.MIN, target, starts, runLength, pushed);
            case REPLACE -> {
                Memory memory = Storage.of(target).memory();
                BufferMemory source = BufferMemory.of(pushed, memory.carrier());
                for (int run = 0; run < starts.length; run++) {
                    ElementRuns.write(memory, starts[run], source, run * runLength, runLength);
                }
            }
            case GRADIENT, MEAN -> {
                if (synchronous) {
                    optimizer.accumulate(rank, header, starts, pushed);
                } else {
                    optimizer.applyGradient(rank, header, starts, pushed);
                }
            }
        }
    }

    /** Appends the cells' values to a response. */
    void pull(PushPull.Header header, long[] starts, ByteBuffer response) {
        Memory memory = Storage.of(target(header)).memory();
        long bytes =
                (long) starts.length * header.runLength() * memory.carrier().bytes();
        require(bytes <= PushPull.Header.align(response).remaining(), "it asks for more than a packet holds");
        BufferMemory pulled = BufferMemory.of(response, memory.carrier());
        for (int run = 0; run < starts.length; run++) {
            ElementRuns.read(memory, starts[run], pulled, run * header.runLength(), header.runLength());
        }
        response.position(response.position() + (int) bytes);
    }

    private Tensor target(PushPull.Header header) {
        Tensor target = header.slot().isEmpty() ? values : optimizer.slot(header.slot());
        if (target == null) {
            throw new MalformedMessageException("it names a slot that the optimizer lacks");
        }
        return target;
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
