package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.SharedSettings;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;

/**
 * What a rank tells the rendezvous.
 *
 * @param timeoutNanos the rank's whole start timeout, for the error
 * @param patienceNanos how much of it is left
 * @param processAgeNanos how long its process has been running
 */
record Registration(
        int rank,
        int size,
        Member member,
        SharedSettings sharedSettings,
        long timeoutNanos,
        long patienceNanos,
        long processAgeNanos) {
    static Registration read(WireReader in) {
        int size = in.number(SettingTable.MAX_RANKS);
        return new Registration(
                in.number(size - 1),
                size,
                Member.read(in),
                SharedSettings.read(in),
                in.number(),
                in.number(),
                in.number());
    }

    WireWriter write() {
        WireWriter out = new WireWriter().number(size).number(rank);
        member.write(out);
        sharedSettings.write(out);
        return out.number(timeoutNanos).number(patienceNanos).number(processAgeNanos);
    }
}
