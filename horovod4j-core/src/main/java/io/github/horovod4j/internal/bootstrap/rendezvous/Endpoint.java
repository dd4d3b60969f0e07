package io.github.horovod4j.internal.bootstrap.rendezvous;

import static io.github.horovod4j.internal.settings.SettingTable.RENDEZVOUS_HOST;
import static io.github.horovod4j.internal.settings.SettingTable.RENDEZVOUS_PORT;
import static io.github.horovod4j.internal.settings.SettingTable.SECRET;

import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.net.Network;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * All that it takes to call a rendezvous or a launcher.
 *
 * @param hosts the names or addresses at which it may be, which need not resolve yet
 */
public record Endpoint(List<String> hosts, int port, String secret) {
    /** Reads settings that have a rendezvous and a secret. */
    public static Endpoint of(Settings settings) {
        return new Endpoint(settings.get(RENDEZVOUS_HOST), settings.get(RENDEZVOUS_PORT), settings.get(SECRET));
    }

    /** Returns the settings that {@link #of} reads. */
    public Map<String, String> settings() {
        return Map.of(
                RENDEZVOUS_HOST.name(), String.join(",", hosts),
                RENDEZVOUS_PORT.name(), Integer.toString(port),
                SECRET.name(), secret);
    }

    /** Leaves the secret out. */
    @Override
    public String toString() {
        return hosts.stream()
                .map(host -> Network.describe(InetSocketAddress.createUnresolved(host, port)))
                .collect(Collectors.joining(" or "));
    }
}
