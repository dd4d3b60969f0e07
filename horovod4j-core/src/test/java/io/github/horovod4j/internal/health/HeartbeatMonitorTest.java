package io.github.horovod4j.internal.health;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** When rank 0 gives rank 1 up, on a clock that is set by hand. */
class HeartbeatMonitorTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final InProcessNetwork network = new InProcessNetwork(2, Tuning.MEMORY);
    private final Transport transport = network.transport(0);
    private final ControlPipes pipes = new ControlPipes(transport, 2, null);
    private final HeartbeatMonitor monitor =
            new HeartbeatMonitor(pipes, transport, 0, 2, TIMEOUT, () -> this.clockNanos);
    private long clockNanos;

    /** Ticks once a second, and last at the given time. */
    private void runUntil(long nanos) {
        while (clockNanos < nanos) {
            clockNanos = Math.min(nanos, clockNanos + Duration.ofSeconds(1).toNanos());
            monitor.tick(clockNanos);
        }
    }

    private void assertLostAt(long nowNanos) {
        assertThatThrownBy(() -> monitor.tick(nowNanos)).isInstanceOfSatisfying(JobFailure.class, failure -> {
            assertThat(failure.kind()).isEqualTo(JobFailure.Kind.LOST);
            assertThat(failure.exception().rank()).isOne();
        });
    }

    @Test
    void silenceCountsFromWhenThePeerWasLastHeard() {
        pipes.to(1).heard(7);
        runUntil(7 + TIMEOUT.toNanos());
        assertLostAt(8 + TIMEOUT.toNanos());
    }

    @Test
    void aPauseOfThisRankCountsAgainstNoOther() {
        pipes.to(1).heard(0);
        clockNanos = 10 * TIMEOUT.toNanos();
        monitor.tick(clockNanos);
        runUntil(11 * TIMEOUT.toNanos());
        assertLostAt(clockNanos + 1);
    }

    @Test
    void aRankThatWakesToFindItsPeerGoneNamesItself() {
        pipes.to(1).heard(0);
        clockNanos = 2 * TIMEOUT.toNanos();
        // The pause has come in the midst of a step, whose time is old.
        assertThatThrownBy(() -> monitor.ended(1, "its connection closed", 0))
                .hasMessageContainingAll("rank 0 was paused for", "HOROVOD_HEARTBEAT_TIMEOUT_SECONDS");
        runUntil(clockNanos + TIMEOUT.toNanos() / 2);
        assertThatThrownBy(() -> monitor.ended(1, "its connection closed", clockNanos))
                .hasMessageContaining("rank 1 was lost");
    }

    @Test
    void aPeerThatWasPausedTooHasNotGivenThisRankUp() {
        pipes.to(1).heard(0);
        clockNanos = 2 * TIMEOUT.toNanos();
        byte[] heartbeat = new WireWriter().number(0).number(clockNanos).toArray();
        monitor.receive(ControlPipes.Kind.HEARTBEAT, 1, new WireReader(ByteBuffer.wrap(heartbeat)), clockNanos);
        assertThatThrownBy(() -> monitor.ended(1, "its connection closed", clockNanos))
                .hasMessageContaining("rank 1 was lost");
    }

    @Test
    void aBrokenDataPipeLeavesTimeForABetterCause() {
        Pipe data = transport.open(1, 1);
        Transport peer = network.transport(1);
        peer.open(0, 1);
        peer.close(0);
        transport.poll();
        monitor.checkPipe(1, data, 0);
        monitor.tick(Duration.ofMillis(4_999).toNanos());
        assertLostAt(Duration.ofMillis(5_000).toNanos());
    }
}
