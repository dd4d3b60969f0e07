package io.github.horovod4j.internal.bootstrap.membership;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;

/** A rank that another could not dial, and why. */
public record Unreachable(int rank, String reason) {
    public static Unreachable read(WireReader in) {
        return new Unreachable(in.number(SettingTable.MAX_RANKS), in.text());
    }

    public WireWriter write(WireWriter out) {
        return out.number(rank).text(reason);
    }
}
