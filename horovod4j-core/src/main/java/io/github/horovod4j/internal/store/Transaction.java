package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.controller.Wait;
import io.github.horovod4j.internal.engine.Port;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.store.StoreConfig.Functions;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.NoSuchElementException;
import java.util.function.LongBinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A push by a user's function, which may throw on any server and must then change nothing on all. It holds the shard's
 * lock, and the old values, until its client commits or rolls back. Clients lock servers in ascending order, one push
 * at a time, so they cannot deadlock.
 */
final class Transaction {
    private static final long MAX_KEPT_BYTES = Runtime.getRuntime().maxMemory() / 4;

    /** One packet, whose values give way to the old ones as it is applied. */
    private static final class UndoRecord {
        final long[] starts;
        final int runLength;
        final long[] bits;
        int applied;

        UndoRecord(long[] starts, int runLength, long[] bits) {
            this.starts = starts;
            this.runLength = runLength;
            this.bits = bits;
        }

        long index(int element) {
            return starts[element / runLength] + element % runLength;
        }
    }

    final int owner;
    private final Tensor values;
    private final Functions functions;
    private final String name;
    private final Deque<UndoRecord> undoLog = new ArrayDeque<>(); // Newest first.
    private @Nullable String failure;
    private boolean holdsPacket;
    private long startedNanos;
    private long keptBytes;

    /** While this is set, a worker has the shard and the fields above. */
    private volatile boolean running;

    Transaction(int owner, Tensor values, Functions functions, String name) {
        this.owner = owner;
        this.values = values;
        this.functions = functions;
        this.name = name;
    }

    /** Has a worker apply the packet. It is offered again and again, until this returns that it is done. */
    boolean apply(long[] starts, int runLength, ByteBuffer pushed, Port port, long nowNanos) {
        if (holdsPacket || failure != null) {
            holdsPacket = false;
            return true;
        }
        BufferMemory source =
                BufferMemory.of(pushed, Storage.of(values).memory().carrier());
        keptBytes += (starts.length + source.length()) * Long.BYTES;
        if (keptBytes > MAX_KEPT_BYTES) {
            failure = "the old values that a function's push keeps do not fit the heap. Push fewer cells at once";
            return true;
        }
        UndoRecord entry = new UndoRecord(
                starts,
                runLength,
                LongStream.range(0, source.length()).map(source::bits).toArray());
        undoLog.push(entry);
        holdsPacket = true;
        startedNanos = nowNanos;
        running = true;
        port.offload(() -> {
            failure = run(entry);
            running = false;
        });
        return false;
    }

    private @Nullable String run(UndoRecord entry) {
        Memory memory = Storage.of(values).memory();
        LongBinaryOperator function;
        try {
            function = functions.onBits(name, values.dataType());
        } catch (NoSuchElementException unknown) {
            return Words.reason(unknown);
        }
        try {
            for (; entry.applied < entry.bits.length; entry.applied++) {
                long index = entry.index(entry.applied);
                long old = memory.bits(index);
                memory.setBits(index, function.applyAsLong(old, entry.bits[entry.applied]));
                entry.bits[entry.applied] = old;
            }
            return null;
        } catch (Throwable thrown) {
            return "the function \"" + name + "\" threw " + thrown
                    + Stream.of(thrown.getStackTrace())
                            .limit(1)
                            .map(frame -> " at " + frame)
                            .collect(Collectors.joining());
        }
    }

    boolean isRunning() {
        return running;
    }

    @Nullable
    String failure() {
        return failure;
    }

    void rollBack() {
        Memory memory = Storage.of(values).memory();
        for (UndoRecord entry : undoLog) {
            for (int element = entry.applied - 1; element >= 0; element--) {
                memory.setBits(entry.index(element), entry.bits[element]);
            }
        }
    }

    Stream<Wait> longestWait(int server) {
        return running
                ? Stream.of(Clocks.waitFor(IntStream.of(server), "the function \"" + name + "\"", startedNanos))
                : Stream.empty();
    }
}
