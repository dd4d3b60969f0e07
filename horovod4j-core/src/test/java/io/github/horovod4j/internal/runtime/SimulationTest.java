package io.github.horovod4j.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.membership.Placement;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.internal.settings.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Runs the production engine, negotiation and algorithms on one thread and a made-up clock, under delays, crashes and
 * cut links. One seed decides everything. Replay one with {@code -Dsimulation.first=SEED -Dsimulation.seeds=1}.
 */
class SimulationTest {
    private static final List<Collective> COLLECTIVES = List.of(
            Collective.ALLREDUCE,
            Collective.ALLREDUCE,
            Collective.BROADCAST,
            Collective.REDUCE,
            Collective.EXCLUSIVE_SCAN);
    private static final List<AlgorithmChoice> ALGORITHMS = List.of(AlgorithmChoice.values());
    private static final long MILLISECOND = 1_000_000;
    private static final long PATIENCE_NANOS = Duration.ofMinutes(2).toNanos();

    private enum Fault {
        NONE,
        CRASH,
        CUT
    }

    @Test
    void everyCallEndsOnceWithTheRightValueOrANamedCause() {
        long first = Long.getLong("simulation.first", 0);
        for (long seed = first; seed < first + Long.getLong("simulation.seeds", 2_000); seed++) {
            Random random = new Random(new SplittableRandom(seed).nextLong());
            int size = 1 + random.nextInt(random.nextInt(100) == 0 ? 90 : random.nextInt(4) == 0 ? 20 : 5);
            try {
                simulate(random, size, 1 + random.nextInt(12), Fault.values()[Math.max(0, random.nextInt(5) - 2)]);
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("seed " + seed + ", " + size + " ranks: " + e, e);
            }
        }
    }

    private static void simulate(Random random, int size, int calls, Fault fault) {
        SimulatedNetwork network = new SimulatedNetwork(random);
        List<SimulatedRank> ranks = ranks(random, size, calls, network);
        int victim = fault == Fault.NONE ? -1 : random.nextInt(size);
        int faultRound = random.nextInt(100);
        List<Integer> running = new ArrayList<>(IntStream.range(0, size).boxed().toList());
        long startNanos = network.nowNanos();
        Map<Integer, Long> endedNanos = new HashMap<>();
        int quietRounds = 0;
        for (int round = 0; !running.isEmpty(); round++) {
            assertThat(network.nowNanos() - startNanos)
                    .as("the time for which %s have hung", running)
                    .isLessThan(PATIENCE_NANOS);
            if (round == faultRound && fault == Fault.CUT) {
                network.cutOff(victim);
            } else if (round == faultRound && running.remove((Integer) victim)) {
                network.close(victim, true);
            }
            quietRounds = turn(random, ranks, running, endedNanos, network) ? 0 : quietRounds + 1;
            network.pass(quietRounds < 30 ? MILLISECOND : 100 * MILLISECOND);
        }
        for (int rank = 0; rank < size; rank++) {
            if (rank != victim) {
                ranks.get(rank).check(blamed -> blamed == victim);
            }
        }
    }

    /** Gives most ranks a turn, and returns whether anything happened. */
    private static boolean turn(
            Random random,
            List<SimulatedRank> ranks,
            List<Integer> running,
            Map<Integer, Long> endedNanos,
            SimulatedNetwork network) {
        boolean moved = false;
        Collections.shuffle(running, random);
        for (Iterator<Integer> each = running.iterator(); each.hasNext(); ) {
            int rank = each.next();
            Engine engine = ranks.get(rank).engine;
            if (engine.outcome() != null) {
                moved |= engine.drain();
                long lingeredNanos =
                        network.nowNanos() - endedNanos.computeIfAbsent(rank, unused -> network.nowNanos());
                if (engine.isDrained() || lingeredNanos > (engine.outcome().orderly() ? 10_000 : 1_000) * MILLISECOND) {
                    network.close(rank, false);
                    each.remove();
                }
            } else if (random.nextInt(5) > 0) {
                for (int calls = random.nextInt(4); calls > 0; calls--) {
                    ranks.get(rank).act(random);
                }
                long ended = engine.endedCalls();
                moved |= engine.step(network.nowNanos()) && (engine.isBusy() || ended != engine.endedCalls());
            }
        }
        return moved;
    }

    private static List<SimulatedRank> ranks(Random random, int size, int calls, SimulatedNetwork network) {
        int names = 1 + random.nextInt(calls);
        List<SimulatedRank.Operation> script = IntStream.range(0, calls)
                .mapToObj(index -> {
                    Collective collective = COLLECTIVES.get(random.nextInt(COLLECTIVES.size()));
                    int length = random.nextInt(random.nextBoolean() ? 3 : 40);
                    return new SimulatedRank.Operation(
                            index,
                            "tensor " + index % names,
                            collective,
                            length,
                            collective.hasRoot() ? random.nextInt(size) : 0,
                            random.nextInt(6) == 0 ? random.nextInt(size) : -1);
                })
                .toList();
        int joinOdds = 1 + random.nextInt(8);
        int[] callsByRank = IntStream.range(0, size)
                .map(rank -> random.nextInt(joinOdds) == 0 ? random.nextInt(calls + 1) : calls)
                .toArray();
        Settings settings = new Settings(
                Map.of(
                        "HOROVOD_HEARTBEAT_TIMEOUT_SECONDS", "10",
                        "HOROVOD_FUSION_THRESHOLD", Integer.toString(random.nextInt(3) * 200),
                        "HOROVOD_CACHE_CAPACITY", Integer.toString(random.nextInt(4)),
                        "HOROVOD_ALLREDUCE_ALGORITHM",
                                ALGORITHMS
                                        .get(random.nextInt(ALGORITHMS.size()))
                                        .name(),
                        "HOROVOD_CYCLE_TIME", Integer.toString(random.nextInt(2) * 3)),
                new Properties(),
                Map.of());
        List<String> hosts = random.ints(size, 0, 1 + random.nextInt(size))
                .mapToObj(Integer::toString)
                .toList();
        return IntStream.range(0, size)
                .mapToObj(rank -> new SimulatedRank(Placement.of(rank, hosts), script, callsByRank, settings, network))
                .toList();
    }
}
