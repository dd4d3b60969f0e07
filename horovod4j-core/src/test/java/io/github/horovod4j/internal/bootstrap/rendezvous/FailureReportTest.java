package io.github.horovod4j.internal.bootstrap.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.transport.net.Secret;
import io.github.horovod4j.testing.Child;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What a launcher's rendezvous learns of a job's failure. */
class FailureReportTest {
    private final String secret = Secret.generate();
    private final RendezvousServer server;

    FailureReportTest() throws IOException {
        server = RendezvousServer.open(InetAddress.getLoopbackAddress(), PortRange.ANY, List.of("localhost"), secret);
    }

    @AfterEach
    void close() {
        server.close();
    }

    private HorovodConfig.Builder config(int rank) {
        return HorovodConfig.builder()
                .rendezvous(server.address())
                .secret(secret)
                .rank(rank)
                .size(2);
    }

    private CompletableFuture<Horovod> init(int rank) {
        return CompletableFuture.supplyAsync(
                () -> Horovod.init(config(rank).build()), task -> new Thread(task).start());
    }

    private OptionalInt reportOfRankZero() {
        return server.rankAtFault(0, Child.DEADLINE);
    }

    @Test
    void hearsWhoFailedAJobAndForgetsThatInTheNext() {
        CompletableFuture<Horovod> peer = init(1);
        try (Horovod zero = init(0).join();
                Horovod one = peer.join()) {
            one.abort(new IllegalStateException("no data"));
            assertThatThrownBy(zero::barrier).isInstanceOf(JobFailedException.class);
            assertThat(reportOfRankZero()).hasValue(1);
        }
        peer = init(1);
        init(0).join().close();
        peer.join().close();
        assertThat(reportOfRankZero()).isEmpty();
    }

    @Test
    void hearsWhoMissedTheStart() {
        HorovodConfig impatient = config(0).set("HOROVOD_START_TIMEOUT", "3").build();
        assertThatThrownBy(() -> Horovod.init(impatient)).isInstanceOf(JobFailedException.class);
        assertThat(reportOfRankZero()).hasValue(1);
    }
}
