package io.github.horovod4j.internal.elastic;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the launcher tells a worker.
 *
 * @param culprit the rank whose fault has ended the job, or 0
 */
public record LauncherMessage(Kind kind, @Nullable Assignment assignment, int culprit, String reason) {
    /** The last three are final. */
    public enum Kind {
        HEARTBEAT,
        /** Form the next generation. */
        ASSIGNED,
        /** Leave this generation at the next commit. */
        CHANGE,
        /** This generation has broken, so stop forming it. */
        CANCELLED,
        /** Every rank's training function has returned. */
        FINISHED,
        /** The job goes on without this worker. */
        DISMISSED,
        FAILED
    }

    static LauncherMessage of(Kind kind) {
        return of(kind, "");
    }

    static LauncherMessage of(Kind kind, String reason) {
        return new LauncherMessage(kind, null, 0, reason);
    }

    static LauncherMessage read(WireReader in) {
        Kind kind = in.choice(List.of(Kind.values()));
        return new LauncherMessage(
                kind, kind == Kind.ASSIGNED ? Assignment.read(in) : null, in.number(SettingTable.MAX_RANKS), in.text());
    }

    WireWriter write() {
        WireWriter out = new WireWriter().choice(kind);
        if (assignment != null) {
            assignment.write(out);
        }
        return out.number(culprit).text(reason);
    }
}
