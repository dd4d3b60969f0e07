package io.github.horovod4j.internal.runtime;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** An algorithm may wait for a rank that it has only just met, and that is cut off before its first heartbeat. */
class UnheardPeerTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    @Test
    void itIsLostOnlyOnceTheWholeJobStandsStill() {
        Peers peers = new Peers(new InProcessNetwork(2, Tuning.MEMORY).transport(0), 2, TIMEOUT, null, 0);
        peers.meet(1);
        long lateNanos = TIMEOUT.multipliedBy(10).toNanos();
        long laterNanos = TIMEOUT.multipliedBy(13).toNanos();

        peers.noteProgress(lateNanos);

        assertThatCode(() -> peers.checkStillSending(1, lateNanos, lateNanos)).doesNotThrowAnyException();
        assertThatThrownBy(() -> peers.checkStillSending(1, laterNanos, laterNanos))
                .isInstanceOf(JobFailedException.class)
                .hasMessageContaining("rank 1 was lost");
    }
}
