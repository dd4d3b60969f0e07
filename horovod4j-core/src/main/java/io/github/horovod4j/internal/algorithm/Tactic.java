package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.List;

/**
 * How one transfer is to move. All its ranks must use the same, and the next transfer may use any other.
 *
 * @param algorithm gives way to the automatic choice where it may not serve
 * @param packetBytes cut down to the size of a pipe's slots, or {@link #WHOLE_SLOTS}
 */
public record Tactic(AlgorithmChoice algorithm, int packetBytes) {
    public static final int WHOLE_SLOTS = 0;

    private static final List<AlgorithmChoice> CHOICES = List.of(AlgorithmChoice.values());

    /** Returns the tactic that the settings ask for. */
    public static Tactic of(Settings settings) {
        AlgorithmChoice named = settings.get(SettingTable.ALLREDUCE_ALGORITHM);
        boolean switched = named == AlgorithmChoice.AUTO && settings.get(SettingTable.HIERARCHICAL_ALLREDUCE);
        return new Tactic(switched ? AlgorithmChoice.HIERARCHICAL : named, settings.get(SettingTable.BLOCK_BYTES));
    }

    public static Tactic read(WireReader in) {
        return new Tactic(in.choice(CHOICES), in.number(Integer.MAX_VALUE));
    }

    public void write(WireWriter out) {
        out.choice(algorithm).number(packetBytes);
    }

    /** Returns how many elements make a packet, which is one at least. */
    int packetElements(Team team, int elementBytes) {
        int slotBytes = team.tuning().data().slotBytes();
        return Math.max(1, (packetBytes == WHOLE_SLOTS ? slotBytes : Math.min(packetBytes, slotBytes)) / elementBytes);
    }
}
