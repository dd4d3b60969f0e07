package io.github.horovod4j.jna.mpi;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Launcher;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.bootstrap.spi.MpiUnavailableException;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.Transport;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * The one thread that makes all of a process's MPI calls. It starts MPI, serves as the coordinator of one job at a
 * time, and stops MPI as the JVM exits.
 */
final class MpiProcess implements MpiTransport.Host {
    private static final String THREAD_NAME = "hvd-mpi";

    /** Longer than any wait inside a start that has a deadline, since those can name the rank that is missing. */
    private static final Duration START_GRACE = RollCall.ANSWER_GRACE.multipliedBy(2);

    /** Time enough for ranks that are exiting too to say why, before the launcher kills them. */
    private static final Duration EXIT_GRACE = Duration.ofSeconds(5);

    /** A rank that has finished must outlast one that is still saving the model, or the launcher would kill that. */
    private static final Duration EXIT_PATIENCE = Duration.ofDays(3650);

    /** The launcher reports the first rank to exit with an error, and that should be the one that caused the rest. */
    private static final Duration CULPRIT_HEAD_START = Duration.ofSeconds(1);

    private final ExecutorService thread = Executors.newSingleThreadExecutor(MpiProcess::newThread);

    /** Why no job can have the thread now, or null if one can. */
    private final AtomicReference<@Nullable String> occupation = new AtomicReference<>();

    private volatile @Nullable MpiSession session;
    private volatile @Nullable Job job;
    private volatile boolean peersAnswered = true;

    private static Thread newThread(Runnable work) {
        Thread thread = new Thread(work, THREAD_NAME);
        thread.setDaemon(true);
        return thread;
    }

    Job join(Launcher launcher, Settings settings, BiFunction<Placement, Transport, Job> starter)
            throws MpiUnavailableException {
        String obstacle = occupation.compareAndExchange(null, "another job of this process is using it");
        if (obstacle != null) {
            throw new MpiUnavailableException(obstacle);
        }
        Duration timeout = settings.get(SettingTable.START_TIMEOUT);
        Deadline deadline = Deadline.in(timeout);
        Thread caller = Thread.currentThread();
        MpiSession.Seat seat = awaitSeat(launcher.rank(), timeout, () -> {
            MpiSession open = session;
            if (open == null) {
                open = MpiSession.open(launcher, settings);
                session = open;
                stopAtExit(open, launcher.rank(), new ThreadOutcome(caller));
            }
            return open.join(launcher, settings, deadline, this);
        });
        Job started = starter.apply(seat.placement(), seat.transport());
        job = started;
        return started;
    }

    /** MPI_Init cannot be interrupted, so a caller that gives up on it leaves the thread behind for good. */
    private MpiSession.Seat awaitSeat(int rank, Duration timeout, Callable<MpiSession.Seat> joining)
            throws MpiUnavailableException {
        try {
            return thread.submit(joining).get(timeout.plus(START_GRACE).toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            occupation.set(null);
            if (e.getCause() instanceof MpiUnavailableException unavailable) {
                throw unavailable;
            }
            if (e.getCause() instanceof JobFailedException failure) {
                throw new JobFailedException(failure.rank(), Words.reason(failure), null);
            }
            throw new JobFailedException(rank, "rank " + rank + " cannot start on MPI: " + e.getCause(), e.getCause());
        } catch (TimeoutException e) {
            throw giveUp(
                    rank,
                    "waited " + Words.seconds(timeout.toNanos())
                            + " for MPI to connect the ranks, and MPI does not say which is missing. Check that every "
                            + "rank calls init and can load MPI, or raise " + SettingTable.START_TIMEOUT.name());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw giveUp(rank, "was interrupted in init");
        }
    }

    private JobFailedException giveUp(int rank, String what) {
        occupation.set("an earlier init never finished");
        return new JobFailedException(rank, "rank " + rank + " " + what + ".", null);
    }

    /** The job renames and may pin the thread. It undoes the pin itself. */
    @Override
    public Executor thread() {
        return work -> thread.execute(() -> {
            try {
                work.run();
            } finally {
                Thread.currentThread().setName(THREAD_NAME);
            }
        });
    }

    @Override
    public void closed(MpiTransport.Parting parting) {
        peersAnswered = parting == MpiTransport.Parting.ANSWERED;
        occupation.set(parting == MpiTransport.Parting.FORSAKEN ? "a rank froze in the middle of a transfer" : null);
    }

    private void stopAtExit(MpiSession open, int rank, ThreadOutcome caller) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(open, rank, caller), "hvd-mpi-exit"));
    }

    /**
     * A hook cannot see the exit status, so it judges by how the program ended. One that threw, or called exit in the
     * middle of a job, waits only briefly for the others, and then exits with MPI running: the launcher ends the rest.
     */
    private void stop(MpiSession open, int rank, ThreadOutcome caller) {
        boolean finished = !caller.threw() && (occupation.get() == null || caller.hasEnded());
        Job last = job;
        if (last != null) {
            last.close();
        }
        Deadline deadline = Deadline.in(finished && peersAnswered ? EXIT_PATIENCE : EXIT_GRACE);
        if (!occupation.compareAndSet(null, "the JVM is exiting")
                || !CompletableFuture.supplyAsync(() -> open.agreeToStop(deadline), thread)
                        .join()) {
            sayAtExit(
                    rank,
                    "exits ahead of the others, so the launcher will end them. "
                            + "If it has simply finished, call close() before System.exit.");
            return;
        }
        Duration patience = last == null ? EXIT_GRACE : last.settings().get(SettingTable.HEARTBEAT_TIMEOUT);
        if (!CompletableFuture.runAsync(open::stop, thread)
                .thenApply(stopped -> true)
                .completeOnTimeout(false, patience.toNanos(), TimeUnit.NANOSECONDS)
                .join()) {
            sayAtExit(
                    rank,
                    "exits with MPI running, since MPI_Finalize did not return in " + Words.seconds(patience.toNanos())
                            + ". Every rank had ended its work, though the launcher may report an error.");
        } else if (caller.blamesAnother(rank)) {
            Deadline.in(CULPRIT_HEAD_START).await(() -> false);
        }
    }

    /** The JDK's logging has shut down by now. */
    private static void sayAtExit(int rank, String what) {
        System.err.println("horovod4j: rank " + rank + " " + what);
    }
}
