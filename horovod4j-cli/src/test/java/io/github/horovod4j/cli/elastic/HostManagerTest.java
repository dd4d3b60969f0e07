package io.github.horovod4j.cli.elastic;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.cli.hosts.HostList;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class HostManagerTest {
    private long nowNanos;

    private HostManager hostManager(String hosts, int maxSize, Optional<Cooldown> cooldown) {
        HostManager hostManager = new HostManager(maxSize, cooldown);
        hostManager.offer(HostList.parse(hosts), nowNanos);
        return hostManager;
    }

    private List<String> fillLater(HostManager hostManager) {
        nowNanos += HostManager.PAUSE_NANOS;
        return hostManager.fill(nowNanos).stream()
                .map(slot -> slot.worker() + "@" + slot.host().name())
                .toList();
    }

    @Test
    void slotsFillInOrderUpToTheLimitAndAFailedWorkerIsReplacedAfterAPause() {
        HostManager hostManager = hostManager("a:2,b:2", 3, Optional.empty());
        assertThat(fillLater(hostManager)).containsExactly("0@a", "1@a", "2@b");
        hostManager.ended(2, true, nowNanos);
        assertThat(hostManager.fill(nowNanos)).isEmpty();
        assertThat(fillLater(hostManager)).containsExactly("3@b");
    }

    @Test
    void onlyThreeFailuresWithNoCommitBetweenSetAHostAside() {
        HostManager hostManager = hostManager("a:1", 9, Optional.empty());
        for (int worker = 0; worker < 4; worker++) {
            assertThat(fillLater(hostManager)).containsExactly(worker + "@a");
            if (worker == 2) {
                hostManager.committed(worker);
            }
            assertThat(hostManager.ended(worker, true, nowNanos)).isEmpty();
        }
        fillLater(hostManager);
        assertThat(hostManager.ended(4, true, nowNanos)).get().asString().startsWith("a has failed 3 times");
        assertThat(fillLater(hostManager)).isEmpty();
        assertThat(hostManager.areAllBlacklisted()).isTrue();
        assertThat(hostManager.capacity()).isZero();
    }

    @Test
    void workersThatGoDownTogetherAreOneFailure() {
        HostManager hostManager = hostManager("a:8", 9, Optional.empty());
        fillLater(hostManager);
        IntStream.range(0, 8)
                .forEach(worker ->
                        assertThat(hostManager.ended(worker, true, nowNanos)).isEmpty());
        assertThat(fillLater(hostManager)).hasSize(8);
    }

    @Test
    void aCooldownDoublesWithinItsRange() {
        HostManager hostManager =
                hostManager("a:1", 9, Optional.of(new Cooldown(Duration.ofSeconds(10), Duration.ofSeconds(35))));
        List<Integer> waitedSeconds = new ArrayList<>();
        for (int worker = 0; worker < 10; worker++) {
            int seconds = 1;
            while (fillLater(hostManager).isEmpty()) {
                seconds++;
            }
            waitedSeconds.add(seconds);
            hostManager.ended(worker, true, nowNanos);
        }
        assertThat(waitedSeconds.get(3)).isBetween(10, 20);
        assertThat(waitedSeconds.get(6)).isBetween(20, 30);
        assertThat(waitedSeconds.get(9)).isEqualTo(35);
    }

    @Test
    void fewerSlotsRetireTheYoungestOnce() {
        HostManager hostManager = hostManager("a:3,b:1", 4, Optional.empty());
        fillLater(hostManager);
        assertThat(hostManager.offer(HostList.parse("A:1,c:1"), nowNanos)).containsExactly(3, 2, 1);
        assertThat(hostManager.offer(HostList.parse("A:1,c:1"), nowNanos)).isEmpty();
        assertThat(fillLater(hostManager)).containsExactly("4@c");
    }
}
