package io.github.horovod4j.internal.health;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.horovod4j.Handle;
import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Warnings;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An algorithm may wait for a rank that it has only just met, and that is cut off before its first heartbeat. */
class UnheardPeerTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    @Test
    void itIsLostOnlyOnceTheWholeJobStandsStill() {
        Transport transport = new InProcessNetwork(2, Tuning.MEMORY).transport(0);
        HeartbeatMonitor peers =
                new HeartbeatMonitor(new ControlPipes(transport, 2, null), transport, 0, 2, TIMEOUT, () -> 0);
        long lateNanos = TIMEOUT.multipliedBy(10).toNanos();
        long laterNanos = TIMEOUT.multipliedBy(13).toNanos();

        peers.noteProgress(lateNanos);

        assertThatCode(() -> peers.checkStillSending(1, 0, lateNanos)).doesNotThrowAnyException();
        assertThatThrownBy(() -> peers.checkStillSending(1, 0, laterNanos))
                .isInstanceOfSatisfying(
                        JobFailure.class, failure -> assertThat(failure.kind()).isEqualTo(JobFailure.Kind.LOST))
                .hasMessageContaining("rank 1 was lost");
    }

    /** Of 20 ranks, 3 and 8 are no neighbours, and the receiver has no reason of its own to connect. */
    @ParameterizedTest
    @CsvSource({"3,8", "8,3"})
    void aBusyRankStillAnswersWhoeverCallsIt(int receiver, int sender) {
        try (Warnings log = new Warnings()) {
            CountDownLatch sent = new CountDownLatch(1);
            Fabric.TCP.run(20, hvd -> {
                Tensor value = Tensor.wrap(new int[] {hvd.rank()});
                if (hvd.rank() == sender) {
                    Handle<Tensor> sending = hvd.sendAsync("late", value, receiver);
                    String connected = "rank " + receiver + " reaches rank " + sender + " on lane 0 through TCP";
                    await().atMost(Child.DEADLINE).until(() -> log.debugLines().contains(connected));
                    sent.countDown();
                    sending.await();
                } else if (hvd.rank() == receiver) {
                    sent.await();
                    assertThat(hvd.receive("late", value, sender).getLong(0)).isEqualTo(sender);
                }
            });
        }
    }
}
