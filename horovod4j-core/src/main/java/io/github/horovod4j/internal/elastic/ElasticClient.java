package io.github.horovod4j.internal.elastic;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A worker's dealings with its launcher. One thread makes the calls that wait, and any may make the others. */
public final class ElasticClient implements AutoCloseable {
    private static final long POLL_NANOS = Duration.ofMillis(50).toNanos();
    private static final int MAX_CAUSE_CHARS = 4000;

    private final int worker;
    private final long silenceNanos;
    private final LauncherConnection connection;

    /** The messages that answer a report. A final one stays for good. */
    private final BlockingQueue<LauncherMessage> answers = new LinkedBlockingQueue<>();

    private volatile @Nullable LauncherMessage last;
    private volatile CompletableFuture<Void> cancellation = new CompletableFuture<>();
    private volatile @Nullable Assignment assignment;
    private volatile boolean changeWanted;
    private volatile long heardNanos;
    private volatile long commit = Assignment.NO_COMMIT;

    private ElasticClient(Settings settings) {
        worker = settings.get(SettingTable.ELASTIC_WORKER);
        silenceNanos = settings.get(SettingTable.HEARTBEAT_TIMEOUT).toNanos();
        connection = new LauncherConnection(settings, () -> report(WorkerMessage.Kind.HEARTBEAT), this::received);
    }

    /** Calls the launcher, and asks for a place. */
    public static ElasticClient open(Settings settings) {
        ElasticClient launcher = new ElasticClient(settings);
        launcher.connection.open(launcher.report(WorkerMessage.Kind.READY));
        return launcher;
    }

    private WorkerMessage report(WorkerMessage.Kind kind) {
        return new WorkerMessage(kind, worker, commit, WorkerMessage.NOBODY, "");
    }

    private void received(LauncherMessage message) {
        heardNanos = System.nanoTime();
        switch (message.kind()) {
            case HEARTBEAT -> {}
            case CHANGE -> changeWanted = true;
            case CANCELLED -> cancel();
            case ASSIGNED -> {
                changeWanted = false;
                cancellation = new CompletableFuture<>();
                assignment = message.assignment();
                answers.add(message);
            }
            case FINISHED, DISMISSED, FAILED -> {
                if (last == null) {
                    last = message;
                    cancel();
                    answers.add(message);
                }
            }
        }
    }

    private void cancel() {
        changeWanted = true;
        cancellation.complete(null);
    }

    public int worker() {
        return worker;
    }

    /** Returns the place that this worker was last given. */
    public Assignment assignment() {
        return requireNonNull(assignment);
    }

    /** Tells whether training has ended, after which the job no longer changes. */
    public boolean hasFinished() {
        LauncherMessage message = last;
        return message != null && message.kind() == LauncherMessage.Kind.FINISHED;
    }

    /** Tells whether to leave the generation at the next commit. A silent launcher may have formed another. */
    public boolean isChangeWanted() {
        return changeWanted || System.nanoTime() - heardNanos > silenceNanos;
    }

    /** Completes once the generation of the last assignment can no longer form. */
    public CompletableFuture<Void> cancellation() {
        return cancellation;
    }

    /** Notes the newest commit here. The first ones of a generation matter most, and others wait for a heartbeat. */
    public void holds(long newCommit) {
        boolean urgent = commit <= Math.max(0, assignment().newestCommit());
        commit = newCommit;
        if (urgent) {
            connection.send(report(WorkerMessage.Kind.HEARTBEAT));
        }
    }

    /** Asks for a place in the next generation, having left this one as planned. */
    public void reportReady() {
        connection.send(report(WorkerMessage.Kind.READY));
    }

    /** Asks for a place in the next generation. With {@code excludesRank}, the failure's rank is unfit to be in it. */
    public void reportReady(JobFailedException failure, boolean excludesRank) {
        connection.send(new WorkerMessage(
                WorkerMessage.Kind.READY,
                worker,
                commit,
                excludesRank ? failure.rank() : WorkerMessage.NOBODY,
                Words.shortened(Words.reason(failure), MAX_CAUSE_CHARS)));
    }

    public void reportReturned() {
        connection.send(report(WorkerMessage.Kind.RETURNED));
    }

    /** Returns once the launcher knows that this worker's end is no failure. */
    public void leave() {
        sendFinal(report(WorkerMessage.Kind.LEFT));
    }

    /** Ends the whole job for a fault of the program, and returns once the launcher knows. */
    public void fail(Throwable fault) {
        sendFinal(new WorkerMessage(
                WorkerMessage.Kind.FAILED,
                worker,
                commit,
                WorkerMessage.NOBODY,
                Words.shortened(fault.toString(), MAX_CAUSE_CHARS)));
    }

    private void sendFinal(WorkerMessage report) {
        connection.send(report);
        // An interrupt may be the very fault to report.
        boolean interrupted = Thread.interrupted();
        LauncherMessage message;
        do {
            message = awaitAnswer(() -> false).orElseThrow();
        } while (message.kind() == LauncherMessage.Kind.ASSIGNED);
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Waits for an assignment or a final message for as long as the launcher lives, which keeps the deadlines. */
    public Optional<LauncherMessage> awaitAnswer(BooleanSupplier givenUp) {
        // Counted in turns and not by the clock, lest a pause of this process look like the launcher's silence.
        long silentNanos = 0;
        try {
            while (last == null && !givenUp.getAsBoolean()) {
                long heardBeforeNanos = heardNanos;
                LauncherMessage answer = answers.poll(POLL_NANOS, TimeUnit.NANOSECONDS);
                if (answer != null) {
                    return Optional.of(answer);
                }
                silentNanos = connection.hasOpened() && heardNanos == heardBeforeNanos ? silentNanos + POLL_NANOS : 0;
                if (silentNanos > silenceNanos) {
                    received(LauncherMessage.of(
                            LauncherMessage.Kind.FAILED,
                            "this worker's launcher has been silent for " + Words.seconds(silenceNanos)));
                }
            }
        } catch (InterruptedException e) {
            received(LauncherMessage.of(
                    LauncherMessage.Kind.FAILED, "this worker was interrupted while it waited for its launcher"));
            Thread.currentThread().interrupt();
        }
        return Optional.ofNullable(last);
    }

    @Override
    public void close() {
        connection.close();
    }
}
