package io.github.horovod4j.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.testing.Slow;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What one allreduce costs the busiest rank, as the job grows to 1,024 simulated ranks with eight on a host. */
@Slow
class ScaleTest {
    private static final int RANKS_PER_HOST = 8;

    /** Too many to ride on the requests. */
    private static final int ELEMENTS = 16;

    private static final long ROUND_NANOS = 1_000_000;

    /** Each is divided by log N, so it stays level if the cost grows that fast. */
    private record Cost(double connections, double controlBytes) {}

    @ParameterizedTest
    @ValueSource(strings = {"doubling", "halving", "hierarchical"})
    void connectionsAndControlTrafficGrowNoFasterThanLogN(String algorithm) {
        Cost of16 = cost(algorithm, 4);
        Cost of128 = cost(algorithm, 7);
        Cost of1024 = cost(algorithm, 10);

        assertThat(List.of(of16, of128, of1024)).allMatch(cost -> cost.connections <= 4 && cost.controlBytes <= 256);
        // With 16 ranks nobody yet has all the children that the tree of requests allows.
        assertThat(of1024.connections).isPositive().isLessThanOrEqualTo(of128.connections);
        assertThat(of1024.controlBytes).isPositive().isLessThanOrEqualTo(of128.controlBytes);
    }

    private static Cost cost(String algorithm, int logSize) {
        int size = 1 << logSize;
        Random random = new Random(1);
        SimulatedNetwork network = new SimulatedNetwork(random, false);

        List<String> hosts = IntStream.range(0, size)
                .mapToObj(rank -> "host " + rank / RANKS_PER_HOST)
                .toList();
        Scenario scenario = Scenario.ofOneAllreduce(hosts, algorithm, ELEMENTS);
        Settings settings = new Settings(scenario.settings(), new Properties(), Map.of());
        List<SimulatedRank> ranks = IntStream.range(0, size)
                .mapToObj(rank -> new SimulatedRank(rank, scenario, settings, network, random))
                .toList();

        while (ranks.stream().anyMatch(rank -> rank.engine.context.requests().endedCount() == 0)) {
            ranks.stream()
                    .filter(rank -> rank.engine.context.requests().endedCount() == 0)
                    .forEach(rank -> rank.act(random));
            ranks.forEach(rank -> rank.engine.step(network.nowNanos()));
            network.pass(ROUND_NANOS);
        }
        assertThat(ranks).allMatch(rank -> rank.engine.end() == null);
        return new Cost(
                (double) network.mostPipesOfAnyRank() / logSize,
                (double) network.mostControlBytesOfAnyRank() / logSize);
    }
}
