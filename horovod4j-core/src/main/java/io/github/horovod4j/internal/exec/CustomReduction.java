package io.github.horovod4j.internal.exec;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.Results;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.Tensor;
import java.nio.IntBuffer;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The state of a reduction by a user's function, which gets one block of whole rows at a time. A status travels with
 * each block, so that when the function throws on one rank, all learn of it and keep no later block.
 */
public final class CustomReduction {
    public static final int STATUS_LENGTH = 512;

    private static final int BLOCK_BYTES = 1 << 20;

    // The status: whether the block holds a value yet, which rank threw (plus one), and why, a char to an element.
    private static final int HAS_VALUE = 0;
    private static final int FAILED_RANK = 1;
    private static final int REASON = 2;

    private final Request request;
    private final Ranks ranks;
    private final int rank;
    private final Executor workers;
    private final long rowElements;
    private final Tensor accumulated;
    private final Tensor operand;
    private final int[] status = new int[STATUS_LENGTH];
    private final Memory statusMemory = BufferMemory.of(status);
    private @Nullable Throwable thrown;
    private boolean isCombining;
    private volatile boolean hasCombined;

    /** The {@code workers} must have the engine run after each task. */
    public CustomReduction(Request request, int part, Ranks ranks, int rank, Executor workers) {
        this.request = request;
        this.ranks = ranks;
        this.rank = rank;
        this.workers = workers;
        Signature.Part spec = request.signature().parts().get(part);
        rowElements = Math.max(1, spec.shape().elementsPerRow());
        long rows = Math.max(
                1, Math.min(spec.shape().rows(), BLOCK_BYTES / spec.type().bytes() / rowElements));
        accumulated = Results.allocate(spec.type(), spec.shape().withRows(rows));
        operand = Results.allocate(spec.type(), spec.shape().withRows(rows));
    }

    public long blockElements() {
        return Math.max(1, accumulated.elementCount());
    }

    static boolean runs(Step step) {
        return step.primitive() == Step.Primitive.CUSTOM_COMBINE || step.primitive() == Step.Primitive.CUSTOM_END_BLOCK;
    }

    /** The first operand of a block is its value so far. */
    Memory memory(Step.Buffer buffer) {
        return buffer == Step.Buffer.STATUS
                ? statusMemory
                : Storage.of(buffer == Step.Buffer.OPERAND && status[HAS_VALUE] != 0 ? operand : accumulated)
                        .memory();
    }

    boolean hasFailed() {
        return status[FAILED_RANK] != 0;
    }

    /** Returns whether the step is done. */
    boolean advance(Step step, boolean hasJoined) {
        if (isCombining) {
            isCombining = !hasCombined;
        } else if (step.primitive() == Step.Primitive.CUSTOM_END_BLOCK) {
            endBlock();
        } else if (!hasJoined && !hasFailed()) {
            isCombining = status[HAS_VALUE] != 0;
            status[HAS_VALUE] = 1;
            if (isCombining) {
                hasCombined = false;
                workers.execute(() -> combine((step.end() - step.start()) / rowElements));
            }
        }
        return !isCombining;
    }

    /** Runs on a worker, and so touches only scratch memory. */
    private void combine(long rows) {
        try {
            requireNonNull(request.function).combine(accumulated.slice(0, rows), operand.slice(0, rows));
        } catch (Throwable error) {
            thrown = error;
            status[FAILED_RANK] = rank + 1;
            IntBuffer.wrap(status)
                    .put(
                            REASON,
                            error.toString()
                                    .chars()
                                    .limit(STATUS_LENGTH - REASON)
                                    .toArray());
        } finally {
            hasCombined = true;
        }
    }

    private void endBlock() {
        status[HAS_VALUE] = 0;
        if (hasFailed() && request.lateFailure == null) {
            int culprit = ranks.jobRank(status[FAILED_RANK] - 1);
            request.lateFailure = new OperationFailedException(
                    culprit,
                    "Cannot finish " + Words.operation(request.name()) + ": the reduction "
                            + request.signature().formula() + " threw on rank " + culprit + ": "
                            + new String(status, REASON, STATUS_LENGTH - REASON).replace("\0", ""),
                    thrown);
        }
    }
}
