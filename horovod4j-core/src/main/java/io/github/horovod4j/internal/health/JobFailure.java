package io.github.horovod4j.internal.health;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.LocalFault;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Why a job has ended. The first one travels to every rank. Thrown within the engine, it ends the job. */
public final class JobFailure extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final int MAX_CAUSE_CHARS = 4000;

    /** What has happened to the rank that is named. */
    public enum Kind {
        /** It has died or fallen silent. */
        LOST,
        /** It has said goodbye too early. */
        LEFT,
        OTHER,
        /** It has closed the job with nothing pending. That is no failure, and does not travel as one. */
        CLOSED
    }

    private final Kind kind;
    private final JobFailedException exception;

    private JobFailure(Kind kind, JobFailedException exception) {
        super(exception);
        this.kind = kind;
        this.exception = exception;
    }

    private static JobFailure of(Kind kind, int rank, String what, @Nullable Throwable cause) {
        return new JobFailure(kind, new JobFailedException(rank, "rank " + rank + " " + what, cause));
    }

    static JobFailure read(WireReader in, int size) {
        return new JobFailure(
                in.choice(List.of(Kind.LOST, Kind.LEFT, Kind.OTHER)),
                new JobFailedException(in.number(size - 1), in.text(), null));
    }

    WireWriter write() {
        return new WireWriter().choice(kind).number(exception.rank()).text(Words.reason(exception));
    }

    public Kind kind() {
        return kind;
    }

    /** Returns what callers get. */
    public JobFailedException exception() {
        return exception;
    }

    static JobFailure lost(int rank, String reason) {
        return of(
                Kind.LOST,
                rank,
                "was lost: " + reason + ". It may have crashed or been killed; see its own output.",
                null);
    }

    static JobFailure silent(int rank, long nanos) {
        return of(
                Kind.LOST,
                rank,
                "was lost: it has been silent for " + Words.seconds(nanos)
                        + ". It is frozen or cut off. If it only pauses that long, raise "
                        + SettingTable.HEARTBEAT_TIMEOUT.name() + ".",
                null);
    }

    static JobFailure paused(int rank, long nanos) {
        return of(
                Kind.LOST,
                rank,
                "was paused for " + Words.seconds(nanos) + ", as by a long garbage collection or a debugger, and its"
                        + " peers have given it up. To allow that, raise " + SettingTable.HEARTBEAT_TIMEOUT.name()
                        + ".",
                null);
    }

    public static JobFailure left(int rank, String name) {
        return of(
                Kind.LEFT,
                rank,
                "left the job while " + Words.operation(name)
                        + " was waiting for it. If it failed, see its own output. Otherwise give "
                        + "every rank the same calls, or have those that run out of data call join().",
                null);
    }

    public static JobFailure leftWhileOpen(int rank, String service) {
        return of(
                Kind.LEFT,
                rank,
                "left the job while " + service
                        + " was open. If it failed, see its own output. Otherwise close that first, on every rank.",
                null);
    }

    public static JobFailure closedWhilePending(int rank, String name) {
        return of(
                Kind.OTHER,
                rank,
                "closed the job while " + Words.operation(name)
                        + " was pending there. Await every handle before close().",
                null);
    }

    public static JobFailure closed(int rank) {
        return of(Kind.CLOSED, rank, "has closed the job.", null);
    }

    public static JobFailure aborted(int rank, Throwable cause) {
        return of(Kind.OTHER, rank, "aborted the job: " + Words.shortened(cause.toString(), MAX_CAUSE_CHARS), cause);
    }

    /** Returns the failure for whatever the engine has thrown. */
    public static JobFailure of(int rank, Throwable thrown) {
        if (thrown instanceof JobFailure failure) {
            return failure;
        } else if (thrown instanceof JobFailedException exception) {
            return new JobFailure(Kind.OTHER, exception);
        }
        return new JobFailure(Kind.OTHER, LocalFault.of(rank, thrown));
    }

    /** Is made ahead, for when there is no room to make another. */
    public static JobFailure heapFull(int rank) {
        return of(Kind.OTHER, rank, "has run out of memory: its Java heap is full. Give it more with -Xmx.", null);
    }
}
