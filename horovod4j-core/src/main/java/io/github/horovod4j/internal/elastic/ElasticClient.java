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

    /** The rulings that answer a report. A final one stays for good. */
    private final BlockingQueue<Ruling> answers = new LinkedBlockingQueue<>();

    private volatile @Nullable Ruling last;
    private volatile CompletableFuture<Void> cancellation = new CompletableFuture<>();
    private volatile @Nullable Assignment assignment;
    private volatile boolean changeWanted;
    private volatile long heardNanos;
    private volatile long commit = Assignment.NO_COMMIT;

    private ElasticClient(Settings settings) {
        worker = settings.get(SettingTable.ELASTIC_WORKER);
        silenceNanos = settings.get(SettingTable.HEARTBEAT_TIMEOUT).toNanos();
        connection = new LauncherConnection(settings, () -> report(Report.Kind.HEARTBEAT), this::received);
    }

    /** Calls the launcher, and asks for a place. */
    public static ElasticClient open(Settings settings) {
        ElasticClient launcher = new ElasticClient(settings);
        launcher.connection.open(launcher.report(Report.Kind.READY));
        return launcher;
    }

    private Report report(Report.Kind kind) {
        return new Report(kind, worker, commit, Report.NOBODY, "");
    }

    private void received(Ruling ruling) {
        heardNanos = System.nanoTime();
        switch (ruling.kind()) {
            case HEARTBEAT -> {}
            case CHANGE -> changeWanted = true;
            case CANCELLED -> cancel();
            case ASSIGNED -> {
                changeWanted = false;
                cancellation = new CompletableFuture<>();
                assignment = ruling.assignment();
                answers.add(ruling);
            }
            case FINISHED, DISMISSED, FAILED -> {
                if (last == null) {
                    last = ruling;
                    cancel();
                    answers.add(ruling);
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
        Ruling ruling = last;
        return ruling != null && ruling.kind() == Ruling.Kind.FINISHED;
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
            connection.send(report(Report.Kind.HEARTBEAT));
        }
    }

    /** Asks for a place in the next generation, having left this one as planned. */
    public void reportReady() {
        connection.send(report(Report.Kind.READY));
    }

    /** Asks for a place in the next generation. With {@code accuses}, the failure's rank is unfit to be in it. */
    public void reportReady(JobFailedException failure, boolean accuses) {
        connection.send(new Report(
                Report.Kind.READY,
                worker,
                commit,
                accuses ? failure.rank() : Report.NOBODY,
                Words.shortened(Words.reason(failure), MAX_CAUSE_CHARS)));
    }

    public void reportReturned() {
        connection.send(report(Report.Kind.RETURNED));
    }

    /** Returns once the launcher knows that this worker's end is no failure. */
    public void leave() {
        sayLast(report(Report.Kind.LEFT));
    }

    /** Ends the whole job for a fault of the program, and returns once the launcher knows. */
    public void fail(Throwable fault) {
        sayLast(new Report(
                Report.Kind.FAILED, worker, commit, Report.NOBODY, Words.shortened(fault.toString(), MAX_CAUSE_CHARS)));
    }

    private void sayLast(Report report) {
        connection.send(report);
        // An interrupt may be the very fault to report.
        boolean interrupted = Thread.interrupted();
        Ruling ruling;
        do {
            ruling = awaitRuling(() -> false).orElseThrow();
        } while (ruling.kind() == Ruling.Kind.ASSIGNED);
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Waits for an assignment or a final ruling for as long as the launcher lives, which keeps the deadlines. */
    public Optional<Ruling> awaitRuling(BooleanSupplier givenUp) {
        // Counted in turns and not by the clock, lest a pause of this process look like the launcher's silence.
        long silentNanos = 0;
        try {
            while (last == null && !givenUp.getAsBoolean()) {
                long heardBeforeNanos = heardNanos;
                Ruling answer = answers.poll(POLL_NANOS, TimeUnit.NANOSECONDS);
                if (answer != null) {
                    return Optional.of(answer);
                }
                silentNanos = connection.hasOpened() && heardNanos == heardBeforeNanos ? silentNanos + POLL_NANOS : 0;
                if (silentNanos > silenceNanos) {
                    received(Ruling.of(
                            Ruling.Kind.FAILED,
                            "this worker's launcher has been silent for " + Words.seconds(silenceNanos)));
                }
            }
        } catch (InterruptedException e) {
            received(Ruling.of(Ruling.Kind.FAILED, "this worker was interrupted while it waited for its launcher"));
            Thread.currentThread().interrupt();
        }
        return Optional.ofNullable(last);
    }

    @Override
    public void close() {
        connection.close();
    }
}
