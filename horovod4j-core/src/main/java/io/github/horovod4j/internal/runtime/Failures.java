package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import org.jspecify.annotations.Nullable;

/** The sentences with which a job fails. Each says what happened, to which rank, and what to do. */
public final class Failures {
    private static final int MAX_CAUSE_CHARS = 4000;

    private Failures() {}

    static HorovodException copyOf(HorovodException failure) {
        String message = Words.reason(failure);
        return failure instanceof JobFailedException
                ? new JobFailedException(failure.rank(), message, failure.getCause())
                : new OperationFailedException(failure.rank(), message, failure.getCause());
    }

    static OperationFailedException refused(int rank, String name, String why, @Nullable Throwable cause) {
        return new OperationFailedException(
                rank,
                "Cannot run " + Words.operation(name) + ": rank " + rank + " was refused, because " + why + ".",
                cause);
    }

    /** Tells whether the rank that is named died or fell silent. Only its sentence travels with a failure. */
    public static boolean isLoss(JobFailedException failure) {
        return says(failure, "was lost");
    }

    /** Tells whether the rank that is named said goodbye too early. */
    public static boolean isDeparture(JobFailedException failure) {
        return says(failure, "left the job");
    }

    private static boolean says(JobFailedException failure, String what) {
        return Words.reason(failure).startsWith("rank " + failure.rank() + " " + what);
    }

    static JobFailedException lost(int rank, String reason) {
        return of(rank, "was lost: " + reason + ". It may have crashed or been killed; see its own output.");
    }

    static JobFailedException silent(int rank, long nanos) {
        return of(
                rank,
                "was lost: it has been silent for " + Words.seconds(nanos)
                        + ". It is frozen or cut off. If it only pauses that long, raise "
                        + SettingTable.HEARTBEAT_TIMEOUT.name() + ".");
    }

    static JobFailedException left(int rank, String name) {
        return of(
                rank,
                "left the job while " + Words.operation(name)
                        + " was waiting for it. If it failed, see its own output. Otherwise give "
                        + "every rank the same calls, or have those that run out of data call join().");
    }

    static JobFailedException closedWhilePending(int rank, String name) {
        return of(
                rank,
                "closed the job while " + Words.operation(name)
                        + " was pending there. Await every handle before close().");
    }

    static JobFailedException leftWhileOpen(int rank, String service) {
        return of(
                rank,
                "left the job while " + service
                        + " was open. If it failed, see its own output. Otherwise close that first, on every rank.");
    }

    static JobFailedException closed(int rank) {
        return of(rank, "has closed the job.");
    }

    static JobFailedException aborted(int rank, Throwable cause) {
        return new JobFailedException(
                rank,
                "rank " + rank + " aborted the job: " + Words.shortened(cause.toString(), MAX_CAUSE_CHARS),
                cause);
    }

    static JobFailedException internal(int rank, Throwable cause) {
        return new JobFailedException(
                rank,
                "rank " + rank + " failed inside horovod4j: " + Words.shortened(cause.toString(), MAX_CAUSE_CHARS),
                cause);
    }

    private static JobFailedException of(int rank, String what) {
        return new JobFailedException(rank, "rank " + rank + " " + what, null);
    }
}
