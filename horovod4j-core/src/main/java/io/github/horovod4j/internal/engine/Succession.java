package io.github.horovod4j.internal.engine;

import io.github.horovod4j.error.DismissedException;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.elastic.ElasticClient;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Where an elastic worker's next job comes from. */
public interface Succession extends AutoCloseable {
    ElasticClient launcher();

    /**
     * Once this worker has reported to the launcher: waits for a place, closes the last job, and forms the next.
     *
     * @return nothing if training has ended, or this worker has {@code givenUp}
     * @throws JobFailedException if the launcher has ended the job
     * @throws DismissedException if the job goes on without this worker
     */
    Optional<Job> next(BooleanSupplier givenUp);

    @Override
    void close();
}
