package io.github.horovod4j.elastic;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.internal.elastic.Assignment;
import io.github.horovod4j.internal.training.resume.CheckpointSearch;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Checkpoints;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** Puts some commits on disk. Only one rank of a generation saves. */
final class Checkpointer {
    private final Horovod hvd;
    private final CheckpointFolder folder;
    private final int intervalCommits;
    private CompletableFuture<?> lastSave = CompletableFuture.completedFuture(null);
    private long lastSavedCommit = Assignment.NO_COMMIT;

    Checkpointer(Horovod hvd, CheckpointFolder folder, int intervalCommits) {
        this.hvd = hvd;
        this.folder = folder;
        this.intervalCommits = intervalCommits;
    }

    OptionalLong resume(Map<String, Tensor> tensors) {
        return Checkpoints.resume(hvd, folder, tensors);
    }

    /** Outranks whatever a rank of an earlier generation may still write. Every rank makes this call. */
    void beginGeneration() {
        new CheckpointSearch(hvd, folder).beginGeneration();
    }

    /** With {@code mayBeLast}, the commit is saved even if it is not its turn. */
    void saveIfDue(long commit, Map<String, Tensor> tensors, boolean mayBeLast) {
        if (commit > lastSavedCommit && (mayBeLast || commit % intervalCommits == 0)) {
            lastSave = folder.saveAsync(commit, tensors);
            lastSavedCommit = commit;
        }
    }

    /** Waits for the save under way. The folder reports it if that fails. */
    void flush() {
        lastSave.exceptionally(reported -> null).join();
    }
}
