package io.github.horovod4j.jna.mpi;

import io.github.horovod4j.internal.bootstrap.membership.Launcher;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.bootstrap.spi.MpiProvider;
import io.github.horovod4j.internal.bootstrap.spi.MpiUnavailableException;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Transport;
import java.util.function.BiFunction;

/** What core finds. Every instance leads to the one MPI that a process can have. */
public final class MpiBackend implements MpiProvider {
    private static final MpiProcess PROCESS = new MpiProcess();

    @Override
    public Job join(Launcher launcher, Settings settings, BiFunction<Placement, Transport, Job> starter)
            throws MpiUnavailableException {
        return PROCESS.join(launcher, settings, starter);
    }
}
