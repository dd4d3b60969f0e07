package io.github.horovod4j.internal.health;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.controller.Tree;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What is no deadlock, on a clock that is set by hand. The job has one rank, whose one thread waits. */
class DeadlockDetectorTest {
    private final Transport transport = new InProcessNetwork(1, Tuning.MEMORY).transport(0);
    private final ControlPipes pipes = new ControlPipes(transport, 1, null);
    private final CallingThreads threads = new CallingThreads();
    private final DeadlockDetector detector = new DeadlockDetector(
            Tree.of(0, 1), pipes, new HeartbeatMonitor(pipes, transport, 1, Duration.ofSeconds(30), 0), threads);
    private final Completion call = new Completion("call");
    private long seconds;

    @BeforeEach
    void block() {
        threads.arrive();
        threads.waitFor(call);
    }

    private void tick(int times, boolean mayBeStill, long eventCount) {
        for (int i = 0; i < times; i++) {
            detector.tick(
                    mayBeStill,
                    eventCount,
                    Stream::empty,
                    Duration.ofSeconds(seconds++).toNanos());
        }
    }

    private void assertFoundAfterTwoMoreSeconds() {
        tick(2, true, 0);
        assertThatThrownBy(() -> tick(1, true, 0))
                .isInstanceOf(JobFailure.class)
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
    void aPromisedCallIsNoDeadlockHoweverOftenAnotherPromiseIsReleased() {
        Runnable release = threads.hold();
        Runnable other = threads.hold();
        other.run();
        other.run();
        tick(5, true, 0);
        release.run();
        assertFoundAfterTwoMoreSeconds();
    }

    @Test
    void aThreadThatHasYetToWakeIsNotBlocked() {
        assertThat(threads.areAllBlocked()).isTrue();
        call.end(null);
        assertThat(threads.areAllBlocked()).isFalse();
    }

    @Test
    void ranksStandStillTogetherOnlyWhileEachDoes() {
        Standstill early = new Standstill(0, 10, true, Map.of());
        assertThat(early.and(new Standstill(7, 30, false, Map.of()))).isEqualTo(new Standstill(7, 10, true, Map.of()));
        assertThat(new Standstill(11, 30, true, Map.of()).and(early).lengthNanos())
                .isNegative();
    }
}
