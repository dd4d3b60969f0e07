package io.github.horovod4j.internal.elastic;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.internal.bootstrap.rendezvous.Endpoint;
import io.github.horovod4j.internal.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class ElasticClientTest {
    /** A busy host may take longer to connect than a launcher may be silent. */
    @Test
    void connectingHasItsOwnDeadline() throws IOException {
        try (ServerSocket mute = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Map<String, String> settings = Map.of(
                    "HOROVOD_ELASTIC_WORKER",
                    "0",
                    "HOROVOD_GLOO_RENDEZVOUS_ADDR",
                    mute.getInetAddress().getHostAddress(),
                    "HOROVOD_GLOO_RENDEZVOUS_PORT",
                    Integer.toString(mute.getLocalPort()),
                    "HOROVOD_SECRET_KEY",
                    "s",
                    "HOROVOD_HEARTBEAT_TIMEOUT_SECONDS",
                    "0.01",
                    "HOROVOD_GLOO_TIMEOUT_SECONDS",
                    "0.3");
            Settings all = new Settings(settings, new Properties(), Map.of());
            assertThatThrownBy(() -> ElasticClient.open(Endpoint.of(all), all))
                    .hasMessageStartingWith("This worker cannot reach its launcher");
        }
    }
}
