package io.github.horovod4j.internal.op;

import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.List;

/**
 * How one response is to move. All its ranks must use the same, and the next response may use any other.
 *
 * @param algorithm gives way to the automatic choice where it may not serve
 * @param packetBytes cut down to the size of a pipe's slots, or {@link #WHOLE_SLOTS}
 */
public record AlgorithmOptions(AlgorithmChoice algorithm, int packetBytes) {
    public static final int WHOLE_SLOTS = 0;

    private static final List<AlgorithmChoice> CHOICES = List.of(AlgorithmChoice.values());

    public static AlgorithmOptions of(Settings settings) {
        AlgorithmChoice named = settings.get(SettingTable.ALLREDUCE_ALGORITHM);
        boolean switched = named == AlgorithmChoice.AUTO && settings.get(SettingTable.HIERARCHICAL_ALLREDUCE);
        return new AlgorithmOptions(
                switched ? AlgorithmChoice.HIERARCHICAL : named, settings.get(SettingTable.BLOCK_BYTES));
    }

    public static AlgorithmOptions read(WireReader in) {
        return new AlgorithmOptions(in.choice(CHOICES), in.number(Integer.MAX_VALUE));
    }

    public void write(WireWriter out) {
        out.choice(algorithm).number(packetBytes);
    }
}
