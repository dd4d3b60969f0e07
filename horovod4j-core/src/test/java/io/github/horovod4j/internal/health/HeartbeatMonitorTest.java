package io.github.horovod4j.internal.health;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** When rank 0 gives rank 1 up, on a clock that is set by hand. */
class HeartbeatMonitorTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final InProcessNetwork network = new InProcessNetwork(2, Tuning.MEMORY);
    private final Transport transport = network.transport(0);
    private final ControlPipes pipes = new ControlPipes(transport, 2, null);
    private final HeartbeatMonitor monitor = new HeartbeatMonitor(pipes, transport, 2, TIMEOUT, 0);

    private void assertLostAt(long nowNanos) {
        assertThatThrownBy(() -> monitor.tick(nowNanos)).isInstanceOfSatisfying(JobFailure.class, failure -> {
            assertThat(failure.kind()).isEqualTo(JobFailure.Kind.LOST);
            assertThat(failure.exception().rank()).isOne();
        });
    }

    @Test
    void silenceCountsFromWhenThePeerWasLastHeard() {
        pipes.to(1).heard(7);
        monitor.tick(7 + TIMEOUT.toNanos());
        assertLostAt(8 + TIMEOUT.toNanos());
    }

    @Test
    void aBrokenDataPipeLeavesTimeForABetterCause() {
        Pipe data = transport.open(1, 1);
        Transport peer = network.transport(1);
        peer.open(0, 1);
        peer.close(0);
        transport.poll();
        monitor.checkPipe(1, data, 0);
        monitor.tick(Duration.ofMillis(499).toNanos());
        assertLostAt(Duration.ofMillis(500).toNanos());
    }
}
