package io.github.horovod4j.elastic;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.internal.elastic.Assignment;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Replicas;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** One rank's last commit, and how the ranks come to share the newest. */
final class LastCommit {
    private static final String SYNC = "elastic/sync";

    private final Horovod hvd;
    private final StateTensors state;
    private final Optional<Checkpointer> checkpointer;
    private final Snapshot shared = new Snapshot();
    private final Snapshot local = new Snapshot();
    private long commit = Assignment.NO_COMMIT;

    LastCommit(Horovod hvd, StateTensors state, Optional<Checkpointer> checkpointer) {
        this.hvd = hvd;
        this.state = state;
        this.checkpointer = checkpointer;
    }

    /** Returns 0 if there is none yet. */
    long heldCommit() {
        return Math.max(0, commit);
    }

    long commitNumber() {
        if (commit == Assignment.NO_COMMIT) {
            throw new IllegalStateException("The state has no commit yet. Call run, or else sync, first.");
        }
        return commit;
    }

    /** Calls no other rank, so a failure elsewhere cannot leave the copy half made. */
    void commit() {
        keepAs(commitNumber() + 1);
    }

    private void keepAs(long number) {
        state.withShared(shared::take);
        local.take(state.local());
        commit = number;
    }

    void restore() {
        commitNumber();
        state.overwrite(tensors -> {
            shared.writeBack(tensors);
            local.writeBack(state.local());
        });
    }

    void checkpoint(boolean mayBeLast) {
        checkpointer.ifPresent(disk -> disk.saveIfDue(commit, shared.tensors(), mayBeLast));
    }

    void flush() {
        checkpointer.ifPresent(Checkpointer::flush);
    }

    /**
     * Gives all ranks the newest commit that any holds. A rank keeps its own until it has the whole of that one.
     *
     * @param newestEver the newest commit that the job is known to have made
     */
    void sync(long newestEver) {
        long[] commits = hvd.allgather(SYNC, Tensor.wrap(new long[] {commit})).toLongArray();
        long newest = LongStream.of(commits).max().orElseThrow();
        if (newest == Assignment.NO_COMMIT) {
            begin(newestEver);
            return;
        }
        checkpointer.ifPresent(Checkpointer::beginGeneration);
        if (commit == newest) {
            restore();
        }
        if (LongStream.of(commits).anyMatch(held -> held != newest)) {
            int source = IntStream.range(0, commits.length)
                    .filter(rank -> commits[rank] == newest)
                    .findFirst()
                    .orElseThrow();
            state.overwrite(tensors -> {
                Replicas.broadcast(hvd, tensors, source);
                if (commit != newest) {
                    state.zeroLocal();
                }
            });
        }
        if (commit != newest) {
            keepAs(newest);
        }
    }

    /** No rank holds a commit, so all start from a checkpoint, or else from what rank 0 has made. */
    private void begin(long newestEver) {
        long[] first = {0};
        state.overwrite(tensors -> {
            OptionalLong resumed =
                    checkpointer.map(disk -> disk.resume(tensors)).orElse(OptionalLong.empty());
            if (resumed.isEmpty() && newestEver > 0) {
                throw new IllegalStateException("Every worker that held the state has been lost, at commit "
                        + newestEver + " or later, and there is no checkpoint. "
                        + "Keep checkpoints where a new worker can read them.");
            }
            resumed.ifPresentOrElse(step -> first[0] = step, () -> Replicas.broadcast(hvd, tensors, 0));
        });
        keepAs(first[0]);
    }
}
