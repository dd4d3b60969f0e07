package io.github.horovod4j.internal.controller.autotune;

import io.github.horovod4j.internal.op.AlgorithmOptions;
import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.internal.settings.Setting;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The values worth trying for each setting that the user has left open. */
final class Knobs {
    private static final int MIN_PACKET_BYTES = 16 << 10;
    private static final List<Long> FUSION_BYTES = List.of(16L << 20, 4L << 20, 1L << 20, 256L << 10);

    private Knobs() {}

    static List<UnaryOperator<Parameters>> changes(Settings settings, List<AlgorithmChoice> algorithms, int slotBytes) {
        List<UnaryOperator<Parameters>> changes = new ArrayList<>();
        if (isOpen(settings, SettingTable.ALLREDUCE_ALGORITHM)) {
            boolean mayBeHierarchical = isOpen(settings, SettingTable.HIERARCHICAL_ALLREDUCE);
            boolean mustBeHierarchical = settings.get(SettingTable.HIERARCHICAL_ALLREDUCE);
            algorithms.stream()
                    .filter(choice -> choice != AlgorithmChoice.AUTO && !mustBeHierarchical)
                    .filter(choice -> choice != AlgorithmChoice.HIERARCHICAL || mayBeHierarchical)
                    .forEach(choice -> changes.add(parameters -> parameters.with(
                            new AlgorithmOptions(choice, parameters.options().packetBytes()))));
        }
        if (isOpen(settings, SettingTable.BLOCK_BYTES)) {
            IntStream.iterate(slotBytes, bytes -> bytes >= MIN_PACKET_BYTES, bytes -> bytes / 2)
                    .forEach(bytes -> changes.add(parameters -> parameters.with(
                            new AlgorithmOptions(parameters.options().algorithm(), bytes))));
        }
        if (isOpen(settings, SettingTable.FUSION_THRESHOLD)) {
            FUSION_BYTES.forEach(bytes -> changes.add(parameters -> new Parameters(bytes, parameters.options())));
        }
        return changes;
    }

    private static boolean isOpen(Settings settings, Setting<?> setting) {
        return settings.givenText(setting).isEmpty();
    }
}
