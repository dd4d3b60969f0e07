package io.github.horovod4j;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.bootstrap.JobStarter;
import io.github.horovod4j.internal.runtime.Job;

/**
 * This process's rank in a job, and the {@link Communicator} of all the job's ranks.
 *
 * <pre>{@code
 * try (Horovod hvd = Horovod.init()) {
 *     hvd.broadcast(weights, 0);
 *     for (Batch batch : shard(data, hvd.rank(), hvd.size())) {
 *         float[] gradient = backward(weights, batch);
 *         hvd.allreduce(gradient);
 *         apply(weights, gradient);
 *     }
 * }
 * }</pre>
 *
 * <p>Thread-safe. Jobs share no state, so one JVM may run several, in turn or at once.
 */
public final class Horovod extends Communicator implements AutoCloseable {
    private final Job job;

    Horovod(Job job) {
        super(job, job.world());
        this.job = job;
    }

    /**
     * Joins the job that the launcher started, and returns once all its ranks have. With no launcher this is rank 0 of
     * 1.
     *
     * @throws IllegalArgumentException if a setting is bad
     * @throws JobFailedException if the ranks do not all arrive in time, or disagree on a setting
     */
    public static Horovod init() {
        return init(HorovodConfig.defaults());
    }

    /** Joins a job as {@link #init()} does, with settings from code. These may describe the whole job. */
    public static Horovod init(HorovodConfig config) {
        return new Horovod(JobStarter.start(config));
    }

    /** Returns this rank's number among the ranks on its host. */
    public int localRank() {
        return job.placement().localRank();
    }

    /** Returns the number of ranks on this host. */
    public int localSize() {
        return job.placement().localSize();
    }

    /** Returns this rank's number among the ranks that have its local rank, one on each host. */
    public int crossRank() {
        return job.placement().crossRank();
    }

    /** Returns the number of hosts that have a rank with this local rank. */
    public int crossSize() {
        return job.placement().crossSize();
    }

    /** Returns what carries this job's data. */
    public Backend backend() {
        return job.backend();
    }

    /**
     * Fails the job on every rank. Pending and later calls throw a {@link JobFailedException} that names this rank and
     * describes {@code cause}. Does nothing if the job has already ended.
     */
    public void abort(Throwable cause) {
        job.abort(requireNonNull(cause, "cause"));
    }

    /**
     * Leaves the job and frees its thread and connections. It does not wait for other ranks to close, and never throws.
     * Closing while an operation is pending here fails the job, so await every handle first.
     */
    @Override
    public void close() {
        job.close();
    }

    @Override
    public String toString() {
        return "Horovod[rank " + rank() + " of " + size() + "]";
    }
}
