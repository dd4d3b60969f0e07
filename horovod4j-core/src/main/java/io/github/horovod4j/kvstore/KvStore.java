package io.github.horovod4j.kvstore;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.engine.Access;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.store.RemoteTable;
import io.github.horovod4j.internal.store.Store;
import io.github.horovod4j.internal.store.StoreCheckpoints;
import io.github.horovod4j.internal.store.StoreConfig;
import io.github.horovod4j.internal.store.TableLayout;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.Collections;
import java.util.OptionalLong;
import java.util.function.Supplier;

/**
 * Named {@link Table}s, spread over the memory of some or all ranks, that any rank can push to and pull from at any
 * time. A server answers in the background, whatever its own program is doing, and collectives go on beside it.
 *
 * <pre>{@code
 * try (Horovod hvd = Horovod.init();
 *         KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
 *     Table counts = store.create("counts", DataType.INT64, Partitioning.CYCLIC, 1_000_000_000);
 *     counts.push(Cells.rows(7, 42), Tensor.wrap(new long[] {1, 1}), Aggregator.ADD);
 *     Tensor seen = counts.pull(Cells.rows(42));
 * }
 * }</pre>
 *
 * <p><b>Together.</b> Every rank opens and closes the store. In between, every rank that has not closed it makes the
 * same calls of {@code create}, {@code destroy}, {@code barrier}, {@code save} and {@code load}, in one order. Each
 * first waits for the rank's pending calls. If ranks disagree, or one gives a bad argument, the call throws {@link
 * OperationFailedException} on all of them, and nothing has changed.
 *
 * <p><b>Lifetime.</b> A store belongs to the job as it was when it opened. Once that has failed, calls throw {@link
 * JobFailedException}. After an elastic reset, open a new store and load a checkpoint. Once the store or its job has
 * been closed, calls throw {@link IllegalStateException}.
 *
 * <p>Thread-safe. A job may have several stores.
 */
public final class KvStore implements AutoCloseable {
    private final Store store;
    private final Mode mode;
    private final int serverCount;

    private KvStore(Store store, Mode mode, int serverCount) {
        this.store = store;
        this.mode = mode;
        this.serverCount = serverCount;
    }

    /**
     * Opens an empty store. Like {@link Horovod#addProcessSet}, this call and {@link #close} have no name, and pair up
     * by order.
     *
     * @throws OperationFailedException on every rank, if their options differ or a server is no rank of the job
     */
    public static KvStore open(Horovod hvd, StoreOptions options) {
        Job job = Access.jobOf(requireNonNull(hvd, "hvd"));
        int size = job.placement().size();
        StoreConfig config = requireNonNull(options, "options").config(size);
        if (Collections.max(config.servers()) >= size) {
            String why = "the store's servers are " + config.servers() + ", and the job's ranks end at " + (size - 1);
            throw job.refuse(job.processSets().world().pipeline(Job.UNNAMED), Job.UNNAMED, why, null);
        }
        Store store = new Store(job, config, options.toString());
        return new KvStore(store, options.mode(), config.servers().size());
    }

    /** Returns how pushes keep step. */
    public Mode mode() {
        return mode;
    }

    /**
     * Makes a table of zeros, with all ranks. A row may have up to 1 GiB, and a server's part up to 1 TiB.
     *
     * @param type {@code INT32}, {@code INT64}, {@code FLOAT32} or {@code FLOAT64}
     */
    public Table create(String name, DataType type, Partitioning partitioning, long... shape) {
        return new Table(store, store.create(name, () -> layout(type, partitioning, shape), null));
    }

    /** Makes a table in ranges, with all ranks, of the values that the lowest of them gives. */
    public Table create(String name, Tensor initial) {
        Supplier<TableLayout> form =
                () -> layout(RemoteTable.present(initial, "values").dataType(), Partitioning.RANGE, initial.shape());
        return new Table(store, store.create(name, form, initial));
    }

    private TableLayout layout(DataType type, Partitioning partitioning, long[] shape) {
        return new TableLayout(
                RemoteTable.present(type, "type"),
                Shape.of(RemoteTable.present(shape, "shape")),
                RemoteTable.present(partitioning, "partitioning") == Partitioning.CYCLIC,
                serverCount);
    }

    /**
     * Returns a table that has been made. It calls no other rank.
     *
     * @throws OperationFailedException if there is none of that name
     */
    public Table table(String name) {
        return new Table(store, store.table(name));
    }

    /** Removes a table and its optimizer state, with all ranks. The garbage collector frees the memory. */
    public void destroy(String name) {
        store.destroy(name);
    }

    /** Returns once every rank has called it, and all the pushes that they made before have been applied. */
    public void barrier() {
        store.barrier("KvStore.barrier()");
    }

    /**
     * Writes every table and its optimizer state as one checkpoint, with all ranks. The lowest of them writes, so only
     * its folder is used. It needs as much room again in {@code java.io.tmpdir}, but not in memory.
     *
     * @param step as for {@link CheckpointFolder#save}
     * @throws OperationFailedException on every rank, if it cannot be written
     */
    public void save(CheckpointFolder folder, long step) {
        new StoreCheckpoints(store).save(folder, step);
    }

    /**
     * Overwrites every table and its optimizer state from the newest intact checkpoint, with all ranks. Make the same
     * tables first. The ranks, servers, partitioning and mode may all differ from those that saved it.
     *
     * @return the step that it was saved as, or nothing if the lowest rank's folder has no checkpoint
     * @throws OperationFailedException on every rank, if it cannot be read or is of other tables
     */
    public OptionalLong load(CheckpointFolder folder) {
        return new StoreCheckpoints(store).load(folder);
    }

    /**
     * Waits for this rank's pending calls, and serves on until every rank has closed the store. Nobody waits for this
     * rank's pushes any longer. Close the store before the job. If the job had already ended, this throws nothing.
     *
     * <p>Closing cannot tell an exception from an early finish, so the others would go on without this rank. To end the
     * job at once, catch the exception inside the {@code try} block and call {@link Horovod#abort}.
     *
     * @throws JobFailedException if the job fails meanwhile
     */
    @Override
    public void close() {
        store.close();
    }

    Store inside() {
        return store;
    }
}
