package io.github.horovod4j.internal.elastic;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import java.time.Duration;

/**
 * The bounds within which an elastic job changes.
 *
 * @param firstSize how many workers the first generation waits for
 * @param silence after which a worker is lost
 * @param gathering how long after its start a worker is waited for, so that several join in one reset
 * @param patience how long the job waits for enough workers, and for any one of them
 */
public record ElasticLimits(
        int firstSize, int minSize, long maxResets, Duration silence, Duration gathering, Duration patience) {
    public static ElasticLimits of(int firstSize, int minSize, long maxResets, Settings settings) {
        return new ElasticLimits(
                firstSize,
                minSize,
                maxResets,
                settings.get(SettingTable.HEARTBEAT_TIMEOUT),
                settings.get(SettingTable.START_TIMEOUT),
                settings.get(SettingTable.ELASTIC_TIMEOUT));
    }
}
