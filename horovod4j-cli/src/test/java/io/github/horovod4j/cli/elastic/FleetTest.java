package io.github.horovod4j.cli.elastic;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.cli.hosts.HostList;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FleetTest {
    private long nowNanos;

    private Fleet fleet(String hosts, int maxSize, Optional<Cooldown> cooldown) {
        Fleet fleet = new Fleet(maxSize, cooldown);
        fleet.offer(HostList.parse(hosts), nowNanos);
        return fleet;
    }

    private List<String> fillLater(Fleet fleet) {
        nowNanos += Fleet.PAUSE_NANOS;
        return fleet.fill(nowNanos).stream()
                .map(berth -> berth.worker() + "@" + berth.host().name())
                .toList();
    }

    @Test
    void slotsFillInOrderUpToTheLimitAndAFailedWorkerIsReplacedAfterAPause() {
        Fleet fleet = fleet("a:2,b:2", 3, Optional.empty());
        assertThat(fillLater(fleet)).containsExactly("0@a", "1@a", "2@b");
        fleet.ended(2, true, nowNanos);
        assertThat(fleet.fill(nowNanos)).isEmpty();
        assertThat(fillLater(fleet)).containsExactly("3@b");
    }

    @Test
    void onlyThreeFailuresWithNoCommitBetweenSetAHostAside() {
        Fleet fleet = fleet("a:1", 9, Optional.empty());
        for (int worker = 0; worker < 4; worker++) {
            assertThat(fillLater(fleet)).containsExactly(worker + "@a");
            if (worker == 2) {
                fleet.committed(worker);
            }
            assertThat(fleet.ended(worker, true, nowNanos)).isEmpty();
        }
        fillLater(fleet);
        assertThat(fleet.ended(4, true, nowNanos)).get().asString().startsWith("a has failed 3 times");
        assertThat(fillLater(fleet)).isEmpty();
        assertThat(fleet.areAllBanned()).isTrue();
        assertThat(fleet.capacity()).isZero();
    }

    @Test
    void workersThatGoDownTogetherAreOneFailure() {
        Fleet fleet = fleet("a:8", 9, Optional.empty());
        fillLater(fleet);
        IntStream.range(0, 8)
                .forEach(worker ->
                        assertThat(fleet.ended(worker, true, nowNanos)).isEmpty());
        assertThat(fillLater(fleet)).hasSize(8);
    }

    @Test
    void aCooldownDoublesWithinItsRange() {
        Fleet fleet = fleet("a:1", 9, Optional.of(new Cooldown(Duration.ofSeconds(10), Duration.ofSeconds(35))));
        List<Integer> waitedSeconds = new ArrayList<>();
        for (int worker = 0; worker < 10; worker++) {
            int seconds = 1;
            while (fillLater(fleet).isEmpty()) {
                seconds++;
            }
            waitedSeconds.add(seconds);
            fleet.ended(worker, true, nowNanos);
        }
        assertThat(waitedSeconds.get(3)).isBetween(10, 20);
        assertThat(waitedSeconds.get(6)).isBetween(20, 30);
        assertThat(waitedSeconds.get(9)).isEqualTo(35);
    }

    @Test
    void fewerSlotsRetireTheYoungestOnce() {
        Fleet fleet = fleet("a:3,b:1", 4, Optional.empty());
        fillLater(fleet);
        assertThat(fleet.offer(HostList.parse("A:1,c:1"), nowNanos)).containsExactly(3, 2, 1);
        assertThat(fleet.offer(HostList.parse("A:1,c:1"), nowNanos)).isEmpty();
        assertThat(fillLater(fleet)).containsExactly("4@c");
    }
}
