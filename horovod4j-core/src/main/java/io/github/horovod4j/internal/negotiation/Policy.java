package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.algorithm.Tactic;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;

/** How rank 0 forms batches, and how it orders them to move. */
public record Policy(long fusionThresholdBytes, Tactic tactic) {
    public static Policy of(Settings settings) {
        return new Policy(settings.get(SettingTable.FUSION_THRESHOLD), Tactic.of(settings));
    }

    public Policy with(Tactic other) {
        return new Policy(fusionThresholdBytes, other);
    }
}
