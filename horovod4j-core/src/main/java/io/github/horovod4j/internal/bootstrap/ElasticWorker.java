package io.github.horovod4j.internal.bootstrap;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.DismissedException;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.rendezvous.RendezvousParameters;
import io.github.horovod4j.internal.elastic.Assignment;
import io.github.horovod4j.internal.elastic.ElasticClient;
import io.github.horovod4j.internal.elastic.LauncherMessage;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.engine.Succession;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;

/** This process's part in an elastic job, which is a new {@link Job} in each generation. */
final class ElasticWorker implements Succession {
    private final Settings settings;
    private final ElasticClient launcher;
    private Optional<Job> last = Optional.empty();

    ElasticWorker(Settings settings) {
        this.settings = settings;
        launcher = ElasticClient.open(settings);
    }

    @Override
    public ElasticClient launcher() {
        return launcher;
    }

    /** Waits for a place, and forms that generation, or else the next that can be formed. */
    Job join() {
        try {
            return next(() -> false).orElseThrow();
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    @Override
    public Optional<Job> next(BooleanSupplier givenUp) {
        while (true) {
            LauncherMessage message = launcher.awaitAnswer(givenUp).orElse(null);
            if (message == null || message.kind() == LauncherMessage.Kind.FINISHED) {
                return Optional.empty();
            }
            Assignment assignment = message.assignment();
            if (assignment == null) {
                throw ending(message);
            }
            last.ifPresent(Job::close);
            try {
                last = Optional.of(formUnlessCancelled(assignment));
                return last;
            } catch (JobFailedException failure) {
                launcher.reportReady(failure, true);
            }
        }
    }

    private RuntimeException ending(LauncherMessage message) {
        String reason = Words.sentence(message.reason());
        return message.kind() == LauncherMessage.Kind.DISMISSED
                ? new DismissedException("Worker " + launcher.worker() + " is out of the job: " + reason)
                : new JobFailedException(message.culprit(), "The job has ended: " + reason, null);
    }

    /** Only an interrupt ends a start early, and the caller's thread is not ours to interrupt. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private Job formUnlessCancelled(Assignment assignment) {
        CompletableFuture<Job> formed = CompletableFuture.supplyAsync(() -> form(assignment), task -> {
            Thread former = new Thread(task, "hvd-forming");
            former.setDaemon(true);
            former.start();
            launcher.cancellation().thenRun(former::interrupt);
        });
        try {
            return formed.join();
        } catch (CompletionException wrapped) {
            if (wrapped.getCause() instanceof JobFailedException
                    || launcher.cancellation().isDone()) {
                int blamed =
                        wrapped.getCause() instanceof JobFailedException failure ? failure.rank() : assignment.rank();
                throw new JobFailedException(blamed, Words.reason(requireNonNull(wrapped.getCause())), null);
            }
            throw wrapped.getCause() instanceof RuntimeException unchecked ? unchecked : wrapped;
        }
    }

    private Job form(Assignment assignment) {
        JobFactory factory = new JobFactory(settings, false);
        return assignment.size() == 1
                ? factory.startAlone()
                : TcpJobs.start(
                        factory,
                        new RendezvousParameters(
                                assignment.rank(),
                                assignment.size(),
                                settings.get(SettingTable.RENDEZVOUS_HOST),
                                assignment.port(),
                                Assignment.secretOf(assignment.generation(), settings.get(SettingTable.SECRET))));
    }

    @Override
    public void close() {
        launcher.close();
    }
}
