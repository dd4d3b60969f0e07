package io.github.horovod4j.kvstore;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.store.RemoteTable;
import io.github.horovod4j.internal.store.Store;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A tensor, vector or matrix whose rows are spread over the servers of a {@link KvStore}. Thread-safe.
 *
 * <p><b>Order.</b> A rank's calls on one table apply in the order that they were made, awaited or not, so it reads its
 * own writes. Each element's update is atomic and applies exactly once. A call of any size splits itself, and except in
 * synchronous mode another rank may see it half done.
 *
 * <p><b>Tensors</b> have the table's type, and the shape that the {@link Cells} give or one dimension. They are not
 * copied: leave them alone until the call has ended. With 1,024 calls pending, the next first waits for the oldest.
 * Futures complete on a worker thread, and cancelling one cancels nothing. Their {@code join} wraps the exceptions
 * below in a {@link java.util.concurrent.CompletionException}.
 *
 * <p><b>Errors.</b> A bad index, type, shape or argument, or a destroyed table, throws {@link OperationFailedException}
 * at once, from the async forms too. Such a call changes nothing and is no part of a round. A function that is unknown
 * or throws fails the push with the same exception, and changes nothing either. If a rank is lost, every call fails
 * with a {@link JobFailedException} that names it. Interrupting a blocking call aborts the job.
 */
public final class Table {
    private final Store store;
    private final RemoteTable table;

    Table(Store store, RemoteTable table) {
        this.store = store;
        this.table = table;
    }

    /** Returns its name in the store. */
    public String name() {
        return table.name();
    }

    /** Returns the type of its elements. */
    public DataType dataType() {
        return table.layout().type();
    }

    /** Returns a copy of its dimensions. */
    public long[] shape() {
        return table.layout().shape().toArray();
    }

    /** Combines values into cells, and returns once that is done and the {@link Mode} lets this rank go on. */
    public void push(Cells cells, Tensor values, Aggregator aggregator) {
        store.await(startPush(cells, values, aggregator));
    }

    /** Starts {@code push}. */
    public CompletableFuture<@Nullable Void> pushAsync(Cells cells, Tensor values, Aggregator aggregator) {
        return store.<@Nullable Void>future(startPush(cells, values, aggregator), () -> null);
    }

    /** Returns the cells' values, as a new tensor. */
    public Tensor pull(Cells cells) {
        return pull(cells, blank(cells));
    }

    /** Starts {@code pull}. */
    public CompletableFuture<Tensor> pullAsync(Cells cells) {
        return pullAsync(cells, blank(cells));
    }

    /** Overwrites {@code into} with the cells' values, and returns it. */
    public Tensor pull(Cells cells, Tensor into) {
        store.await(startPull(cells, into));
        return into;
    }

    /** Starts {@code pull}. */
    public CompletableFuture<Tensor> pullAsync(Cells cells, Tensor into) {
        return store.future(startPull(cells, into), () -> into);
    }

    /**
     * Pushes and then pulls the same cells, faster than two calls. Returns {@code into}, which may be the values. In
     * asynchronous mode, on the whole table or a range, and by anything but a function, each element is read back
     * before any other push can change it.
     */
    public Tensor pushPull(Cells cells, Tensor values, Aggregator aggregator, Tensor into) {
        store.await(startPushPull(cells, values, aggregator, into));
        return into;
    }

    /** Starts {@code pushPull}. */
    public CompletableFuture<Tensor> pushPullAsync(Cells cells, Tensor values, Aggregator aggregator, Tensor into) {
        return store.future(startPushPull(cells, values, aggregator, into), () -> into);
    }

    /** Returns a pusher that gathers single elements, and pushes them {@code batchSize} at a time. */
    public BufferedPusher pusher(Aggregator aggregator, int batchSize) {
        checkBatch(Store.pushTo(name()), batchSize);
        return new BufferedPusher(store, this, requireNonNull(aggregator, "aggregator"), batchSize);
    }

    /**
     * Returns the rows in order, each as a tensor without the first dimension. They are pulled {@code batchSize} at a
     * time, one batch ahead of the reader. The iterator is for one thread, and need not be read to its end.
     */
    public Iterator<Tensor> rows(int batchSize) {
        checkBatch(Store.pullFrom(name()), batchSize);
        return new RowIterator(store, this, batchSize);
    }

    private void checkBatch(String description, int batchSize) {
        if (batchSize < 1 || batchSize > BufferedPusher.MAX_BATCH_SIZE) {
            throw store.refusal(
                    description,
                    "the batch size is " + batchSize + ", and must be from 1 to " + BufferedPusher.MAX_BATCH_SIZE,
                    null);
        }
    }

    Shape form() {
        return table.layout().shape();
    }

    void checkPushPull(@Nullable Tensor values, @Nullable Tensor into, String role) {
        table.checkPushPull(values, into, form(), role);
    }

    Tensor blank(Cells cells) {
        return table.blank(Cells.selectionOf(cells));
    }

    Completion startPush(Cells cells, Tensor values, Aggregator aggregator) {
        return table.push(Cells.selectionOf(cells), values, Aggregator.updateOf(aggregator), false, null);
    }

    Completion startPull(Cells cells, Tensor into) {
        return table.pull(Cells.selectionOf(cells), into);
    }

    Completion startPushPull(Cells cells, Tensor values, Aggregator aggregator, Tensor into) {
        return table.push(Cells.selectionOf(cells), values, Aggregator.updateOf(aggregator), true, into);
    }

    @Override
    public String toString() {
        return "Table[\"" + name() + "\", " + table.layout() + "]";
    }
}
