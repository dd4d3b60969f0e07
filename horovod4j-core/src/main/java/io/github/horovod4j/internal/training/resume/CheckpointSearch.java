package io.github.horovod4j.internal.training.resume;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.checkpoint.Checkpoint;
import io.github.horovod4j.checkpoint.CheckpointException;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Looks through all ranks' checkpoint folders, which may be one and the same. Every rank makes each call, and a failure
 * with one rank's files is thrown on all.
 */
public final class CheckpointSearch {
    private static final String NAME = "checkpoint search";
    private static final long NONE = -1;

    // The numbers that describe a rank's checkpoint.
    private static final int GENERATION = 0;
    private static final int STEP = 1;
    private static final int RANK = 2;

    private final Communicator communicator;
    private final CheckpointFolder folder;

    /** A checkpoint, and the rank that has loaded it. */
    public record Found(int rank, long step) {}

    public CheckpointSearch(Communicator communicator, CheckpointFolder folder) {
        this.communicator = communicator;
        this.folder = folder;
    }

    /** Begins a generation above any that a rank has seen, and returns it. */
    public long beginGeneration() {
        long[] newest = {together(folder::newestGeneration)};
        communicator.allreduce(NAME, Tensor.wrap(newest), ReduceOp.MAX);
        return together(() -> {
            folder.beginGeneration(newest[0] + 1);
            return newest[0] + 1;
        });
    }

    /** Runs {@code load} on the lowest rank that sees the newest intact checkpoint. Only that rank reads the file. */
    public Optional<Found> loadNewest(Consumer<Checkpoint> load) {
        Deque<Checkpoint> untried = new ArrayDeque<>(together(folder::list));
        String newestDamaged = "";
        for (long[] best = newestOfAll(untried.peek()); best[GENERATION] != NONE; best = newestOfAll(untried.peek())) {
            int reader = (int) best[RANK];
            // The others that see it pass it by too, since a shared folder shows them the same file.
            Checkpoint own = Arrays.equals(best, 0, RANK, describe(untried.peek()), 0, RANK) ? untried.remove() : null;
            String ownDamaged = together(() -> {
                if (own == null || communicator.rank() != reader || !own.isIntact()) {
                    return own + " on rank " + reader;
                }
                load.accept(own);
                return "";
            });
            String damaged = communicator.broadcastObject(NAME, ownDamaged, Codec.strings(), reader);
            if (damaged.isEmpty()) {
                return Optional.of(new Found(reader, best[STEP]));
            }
            newestDamaged = newestDamaged.isEmpty() ? damaged : newestDamaged;
        }
        if (!newestDamaged.isEmpty()) {
            throw new CheckpointException(
                    "Every checkpoint is damaged, from " + newestDamaged + " back. Delete them to start afresh.", null);
        }
        return Optional.empty();
    }

    private long[] describe(@Nullable Checkpoint own) {
        return new long[] {own == null ? NONE : own.generation(), own == null ? NONE : own.step(), communicator.rank()};
    }

    /** Describes the newest of the ranks' checkpoints, with the lowest rank that has it. */
    private long[] newestOfAll(@Nullable Checkpoint own) {
        Tensor all = communicator.allgather(NAME, Tensor.wrap(describe(own), 1, RANK + 1));
        return LongStream.range(0, all.shape()[0])
                .mapToObj(row -> all.slice(row, row + 1).toLongArray())
                .reduce((best, next) -> Arrays.compare(next, 0, RANK, best, 0, RANK) > 0 ? next : best)
                .orElseThrow();
    }

    /** Runs this rank's part, and throws the lowest rank's failure on all, so that none is left waiting. */
    private <T> T together(Supplier<T> part) {
        T result = null;
        Throwable failure = null;
        try {
            result = part.get();
        } catch (RuntimeException | Error e) {
            failure = e;
        }
        String own = failure == null ? "" : "On rank " + communicator.rank() + ": " + Words.reason(failure);
        for (String reason : communicator.allgatherObject(NAME, own, Codec.strings())) {
            if (!reason.isEmpty()) {
                throw new CheckpointException(reason, failure);
            }
        }
        return requireNonNull(result);
    }
}
