package io.github.horovod4j.internal.health;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.controller.ControlPipe;
import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.Requests;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What is no deadlock, on a clock that is set by hand. The job has one rank, whose one thread waits. */
class DeadlockDetectorTest {
    private final Transport transport = new InProcessNetwork(1, Tuning.MEMORY).transport(0);
    private final ControlPipes pipes = new ControlPipes(transport, 1, null);
    private final CallingThreads threads = new CallingThreads();
    private final DeadlockDetector detector = new DeadlockDetector(
            0, 1, pipes, threads, () -> this.hasWork, () -> this.events, () -> this.pending.stream());
    private final List<Request> pending = new ArrayList<>();
    private boolean hasWork;
    private long events;
    private final Completion call = new Completion("call");
    private long seconds;

    @BeforeEach
    void block() {
        threads.arrive();
        threads.waitFor(call);
    }

    private void tick(int times, boolean mayBeStill, long eventCount) {
        hasWork = !mayBeStill;
        events = eventCount;
        for (int i = 0; i < times; i++) {
            detector.tick(Duration.ofSeconds(seconds++).toNanos());
        }
    }

    private void assertFoundAfterTwoMoreSeconds() {
        tick(2, true, 0);
        assertThatThrownBy(() -> tick(1, true, 0))
                .isInstanceOf(JobFailedException.class)
                .hasMessageContainingAll("Deadlock", "\"call\"");
    }

    @Test
    void eachEventStartsTheWaitAgain() {
        for (int events = 1; events < 5; events++) {
            tick(2, true, events);
        }
        assertFoundAfterTwoMoreSeconds();
    }

    @Test
    void dataThatIsDueToMoveIsNoDeadlock() {
        tick(5, false, 0);
        assertFoundAfterTwoMoreSeconds();
    }

    @Test
    void aPromisedCallIsNoDeadlock() {
        threads.expect(1);
        tick(5, true, 0);
        threads.expect(-1);
        assertFoundAfterTwoMoreSeconds();
    }

    @Test
    void aRankWithNoThreadIsIdle() {
        threads.leave();
        tick(5, true, 0);
        block();
        assertFoundAfterTwoMoreSeconds();
    }

    @Test
    void aWaitThatIsMeantIsNoDeadlockUntilItsTimeIsUp() {
        Request request = Requests.of("request", Signature.bare(Collective.BARRIER, ""));
        request.patienceNanos = Duration.ofSeconds(10).toNanos();
        pending.add(request);
        tick(10, true, 0);
        assertThatThrownBy(() -> tick(1, true, 0)).hasMessageContainingAll("Deadlock", "\"request\"");
    }

    @Test
    void aThreadThatHasYetToWakeIsNotBlocked() {
        assertThat(threads.areAllBlocked()).isTrue();
        call.end(null);
        assertThat(threads.areAllBlocked()).isFalse();
    }

    @Test
    void aMessageIsInFlightUntilItsOwnReaderHasIt() {
        assertThat(probeOf(3, 3, true, true).isNothingInFlight(true)).isTrue();
        assertThat(probeOf(3, 2, true, true).isNothingInFlight(true)).isFalse();
        // A peer that has never opened the pipe reads nothing, but two that have both opened it will.
        assertThat(probeOf(1, 0, false, false).isNothingInFlight(true)).isTrue();
        assertThat(probeOf(1, 0, false, true).isNothingInFlight(true)).isFalse();
    }

    private static Probe probeOf(int sent, int received, boolean areHeard, boolean isOpenAtBothEnds) {
        InProcessNetwork network = new InProcessNetwork(2, Tuning.MEMORY);
        Probe probe = new Probe(BitSet.valueOf(new long[] {3}));
        for (int rank = 0; rank < (isOpenAtBothEnds ? 2 : 1); rank++) {
            ControlPipe pipe = new ControlPipes(network.transport(rank), 2, null).to(1 - rank);
            pipe.isHeard = areHeard;
            pipe.sentCount = rank == 0 ? sent : 0;
            pipe.receivedCount = rank == 0 ? 0 : received;
            probe.add(rank, pipe);
        }
        return Probe.read(new WireReader(ByteBuffer.wrap(probe.write().toArray())), 2);
    }
}
