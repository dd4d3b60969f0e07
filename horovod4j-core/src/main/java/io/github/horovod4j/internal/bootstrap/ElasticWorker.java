package io.github.horovod4j.internal.bootstrap;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.rendezvous.Endpoint;
import io.github.horovod4j.internal.elastic.Assignment;
import io.github.horovod4j.internal.elastic.ElasticClient;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.settings.Settings;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** This process's part in an elastic job, which is a new {@link Job} in each generation. */
public final class ElasticWorker {
    private final JobFactory factory;
    private final Endpoint launcherEndpoint;
    private final ElasticClient launcher;
    private Optional<Job> last = Optional.empty();

    ElasticWorker(Settings settings, Endpoint launcherEndpoint) {
        this.launcherEndpoint = launcherEndpoint;
        factory = new JobFactory(settings, false);
        launcher = ElasticClient.open(launcherEndpoint, settings);
    }

    public ElasticClient launcher() {
        return launcher;
    }

    /** Waits for a place, and forms that generation, or else the next that can be formed. */
    Job join() {
        try {
            return next(() -> false).orElseThrow();
        } catch (RuntimeException | Error e) {
            launcher.close();
            throw e;
        }
    }

    /** Closes the last job and forms the next, once {@link ElasticClient#awaitAssignment} gives a place in it. */
    public Optional<Job> next(BooleanSupplier givenUp) {
        while (true) {
            Assignment place = launcher.awaitAssignment(givenUp).orElse(null);
            if (place == null) {
                return Optional.empty();
            }
            last.ifPresent(Job::close);
            try {
                Endpoint rendezvous = place.rendezvous(launcherEndpoint);
                last = Optional.of(
                        place.size() == 1
                                ? factory.startAlone()
                                : TcpJobs.start(
                                        factory, place.rank(), place.size(), rendezvous, launcher::isCancelled));
                return last;
            } catch (JobFailedException failure) {
                launcher.reportReady(failure, true);
            }
        }
    }
}
