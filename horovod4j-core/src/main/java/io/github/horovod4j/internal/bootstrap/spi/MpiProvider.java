package io.github.horovod4j.internal.bootstrap.spi;

import io.github.horovod4j.internal.bootstrap.membership.Launcher;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Transport;
import java.util.function.BiFunction;

/** Forms jobs on the MPI that started this process. */
public interface MpiProvider {
    /**
     * Meets the other ranks, and returns the job that {@code starter} starts on their transport.
     *
     * @throws MpiUnavailableException if MPI cannot carry this job, though another back end still may
     */
    Job join(Launcher launcher, Settings settings, BiFunction<Placement, Transport, Job> starter)
            throws MpiUnavailableException;
}
