package io.github.horovod4j.internal.training.resume;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.checkpoint.Checkpoint;
import io.github.horovod4j.checkpoint.CheckpointException;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Looks through all ranks' checkpoint folders, which may be one and the same. Every rank makes each call, and a failure
 * with one rank's files is thrown on all.
 */
public final class CheckpointSearch {
    private static final String NAME = "checkpoint search";
    private static final long NONE = -1;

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
        long[] latest = {0};
        together(() -> latest[0] = folder.newestGeneration());
        long generation = highest(latest[0]) + 1;
        together(() -> folder.beginGeneration(generation));
        return generation;
    }

    /** Runs {@code load} on the lowest rank that sees the newest intact checkpoint. Only that rank reads the file. */
    public Optional<Found> loadNewest(Consumer<Checkpoint> load) {
        List<Checkpoint> untried = new ArrayList<>();
        together(() -> untried.addAll(folder.list()));
        String newestDamaged = "";
        while (true) {
            long generation = highest(untried.isEmpty() ? NONE : untried.get(0).generation());
            if (generation == NONE) {
                return nothingBut(newestDamaged);
            }
            boolean contends = !untried.isEmpty() && untried.get(0).generation() == generation;
            long step = highest(contends ? untried.get(0).step() : NONE);
            boolean holds = contends && untried.get(0).step() == step;
            int reader = lowestRankThat(holds);
            Optional<Checkpoint> own = holds ? Optional.of(untried.remove(0)) : Optional.empty();
            String[] damaged = {""};
            together(() -> own.filter(any -> communicator.rank() == reader).ifPresent(checkpoint -> {
                if (checkpoint.isIntact()) {
                    load.accept(checkpoint);
                } else {
                    damaged[0] = checkpoint + " on rank " + reader;
                }
            }));
            String verdict = communicator.broadcastObject(NAME, damaged[0], Codec.strings(), reader);
            if (verdict.isEmpty()) {
                return Optional.of(new Found(reader, step));
            }
            newestDamaged = newestDamaged.isEmpty() ? verdict : newestDamaged;
        }
    }

    private static Optional<Found> nothingBut(String newestDamaged) {
        if (!newestDamaged.isEmpty()) {
            throw new CheckpointException(
                    "Every checkpoint is damaged, from " + newestDamaged + " back. Delete them to start afresh.", null);
        }
        return Optional.empty();
    }

    /** Runs this rank's part, and throws the lowest rank's failure on all, so that none is left waiting. */
    private void together(Runnable part) {
        RuntimeException failure = null;
        try {
            part.run();
        } catch (RuntimeException e) {
            failure = e;
        }
        int culprit = lowestRankThat(failure != null);
        if (culprit < communicator.size()) {
            String reason = communicator.broadcastObject(
                    NAME, failure == null ? "" : Words.reason(failure), Codec.strings(), culprit);
            throw new CheckpointException("On rank " + culprit + ": " + reason, failure);
        }
    }

    /** Returns the number of ranks if there is none. */
    private int lowestRankThat(boolean holds) {
        return (int) -highest(-(holds ? communicator.rank() : communicator.size()));
    }

    private long highest(long own) {
        return communicator
                .allreduce(NAME, Tensor.wrap(new long[] {own}), ReduceOp.MAX)
                .getLong(0);
    }
}
