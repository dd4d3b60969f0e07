package io.github.horovod4j.checkpoint;

import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.Tensor;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Writes a copy of some tensors on a thread of its own, one write at a time. The owner does the locking. */
final class Background {
    private static final long RETRY_NANOS = Duration.ofMillis(100).toNanos();

    private final ThreadFactory threads;
    private Map<String, Tensor> copies = Map.of();
    private CountDownLatch done = new CountDownLatch(0);
    private volatile @Nullable Throwable lastFailure;

    Background(ThreadFactory threads) {
        this.threads = threads;
    }

    CompletableFuture<Checkpoint> start(Map<String, Tensor> tensors, Function<Map<String, Tensor>, Checkpoint> write) {
        settle();
        Map<String, Tensor> snapshot = copy(tensors);
        CountDownLatch ended = new CountDownLatch(1);
        CompletableFuture<Checkpoint> result = new CompletableFuture<>();
        // The latch opens before the future's callbacks run, since one of them may save again.
        Runnable task = () -> {
            try {
                Checkpoint written = write.apply(snapshot);
                ended.countDown();
                result.complete(written);
            } catch (Throwable failure) {
                report(failure, ended, result);
            }
        };
        try {
            Thread thread = threads.newThread(task);
            thread.setDaemon(true);
            thread.start();
        } catch (OutOfMemoryError noThread) {
            task.run();
        }
        done = ended;
        return result;
    }

    private void report(Throwable failure, CountDownLatch ended, CompletableFuture<?> result) {
        try {
            lastFailure = failure;
            Log.warn("A checkpoint was not saved, and the earlier ones are kept. " + Words.reason(failure));
        } finally {
            ended.countDown();
            while (!result.isDone()) {
                try {
                    result.completeExceptionally(failure);
                } catch (OutOfMemoryError stillFull) {
                    LockSupport.parkNanos(RETRY_NANOS);
                }
            }
        }
    }

    /** Uses the last copy's memory again where it fits. */
    private Map<String, Tensor> copy(Map<String, Tensor> tensors) {
        Map<String, Tensor> next = new LinkedHashMap<>();
        tensors.forEach((name, tensor) -> {
            Tensor room = copies.get(name);
            if (room == null || room.dataType() != tensor.dataType() || room.elementCount() != tensor.elementCount()) {
                room = Tensor.allocate(tensor.dataType(), tensor.elementCount());
            }
            next.put(name, room.copyFrom(tensor).reshape(tensor.shape()));
        });
        copies = next;
        return next;
    }

    /** Waits for the write under way. Returns its failure, if it had one, and only once. */
    @Nullable
    Throwable settle() {
        try {
            if (done.getCount() > 0) {
                done.await();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CheckpointException("Interrupted while a checkpoint was being written.", e);
        }
        Throwable failure = lastFailure;
        lastFailure = null;
        return failure;
    }

    void releaseMemory() {
        copies = Map.of();
    }
}
