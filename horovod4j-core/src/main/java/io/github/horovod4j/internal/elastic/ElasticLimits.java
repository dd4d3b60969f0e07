package io.github.horovod4j.internal.elastic;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import java.time.Duration;

/**
 * The bounds within which an elastic job changes.
 *
 * @param firstSize how many workers the first generation waits for
 * @param heartbeatTimeout the silence after which a worker is lost
 * @param lastCallTimeout how long after its start a worker is waited for, so that several join in one reset
 * @param elasticTimeout how long the job waits for enough workers, and for any one of them
 */
public record ElasticLimits(
        int firstSize,
        int minSize,
        long maxResets,
        Duration heartbeatTimeout,
        Duration lastCallTimeout,
        Duration elasticTimeout) {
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
