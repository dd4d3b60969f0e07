package io.github.horovod4j.internal.controller.autotune;

import io.github.horovod4j.internal.op.AlgorithmOptions;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;

/** How rank 0 fuses requests, and how it has them move. */
public record Parameters(long fusionThresholdBytes, AlgorithmOptions options) {
    public static Parameters of(Settings settings) {
        return new Parameters(settings.get(SettingTable.FUSION_THRESHOLD), AlgorithmOptions.of(settings));
    }

    public Parameters with(AlgorithmOptions other) {
        return new Parameters(fusionThresholdBytes, other);
    }
}
