package io.github.horovod4j.training;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.checkpoint.CheckpointException;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.training.Ties;
import io.github.horovod4j.internal.training.resume.CheckpointSearch;
import io.github.horovod4j.tensor.Tensor;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Resumes a whole job from its checkpoints, on any number of ranks. It keeps no state.
 *
 * <pre>{@code
 * Map<String, Tensor> state = Checkpoints.stateOf(parameters, Map.of("optimizer", optimizer, "sampler", sampler));
 * long step = Checkpoints.resume(hvd, folder, state).orElse(0);
 * ...
 * if (hvd.rank() == 0) {
 *     folder.saveAsync(step, state);
 * }
 * }</pre>
 */
public final class Checkpoints {
    private Checkpoints() {}

    /**
     * Returns the parameters under their own names, with each part's shared state as {@code PART/NAME}. Nothing is
     * copied, so the map stays up to date. A tied parameter is there once, under the name that sorts first.
     *
     * @throws IllegalArgumentException if two tensors would have one name
     */
    public static Map<String, Tensor> stateOf(Map<String, Tensor> parameters, Map<String, ? extends Stateful> parts) {
        Map<String, Tensor> state = Ties.distinct(parameters);
        parts.forEach((prefix, part) -> part.sharedState().forEach((name, tensor) -> {
            if (state.put(prefix + "/" + name, tensor) != null) {
                throw new IllegalArgumentException("Two tensors are named \"" + prefix + "/" + name + "\".");
            }
        }));
        return state;
    }

    /**
     * Gives every rank the newest intact checkpoint that any rank can see, and begins a new generation. One rank reads
     * and broadcasts it, so the folder need not be shared. Every rank makes this call, one call at a time.
     *
     * @return the checkpoint's step, or nothing if no rank has a checkpoint, in which case the tensors are untouched
     * @throws CheckpointException on every rank, if it is of another model or a newer format, or all are damaged
     * @throws OperationFailedException on every rank, if their tensors differ in name, type or shape
     */
    public static OptionalLong resume(Communicator communicator, CheckpointFolder folder, Map<String, Tensor> tensors) {
        CheckpointSearch search = new CheckpointSearch(communicator, folder);
        Optional<CheckpointSearch.Found> found = search.loadNewest(newest -> newest.readInto(tensors));
        // Only now, so that a job that is refused does not stop the one whose folder this is.
        search.beginGeneration();
        if (found.isEmpty()) {
            return OptionalLong.empty();
        }
        Replicas.broadcast(communicator, tensors, found.get().rank());
        return OptionalLong.of(found.get().step());
    }
}
