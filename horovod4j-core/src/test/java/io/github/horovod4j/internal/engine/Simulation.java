package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.settings.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.IntPredicate;
import java.util.stream.LongStream;

/**
 * Runs the production engine, its stages and the rule for who runs it on one thread and a made-up clock, under delays,
 * slow links, pauses, failed allocations, crashes and partitions. One seed decides everything.
 */
public final class Simulation {
    private static final long MILLISECOND = 1_000_000;

    /** Many heartbeat timeouts, and far short of the deadline for a stall, which would hide a hang. */
    private static final long PATIENCE_NANOS = Duration.ofSeconds(50).toNanos();

    private static final int QUIET_ROUNDS_BEFORE_HURRYING = 20;

    private final SimulatedNetwork network;
    private final Scenario scenario;
    private final Random random;
    private final List<SimulatedRank> ranks;
    private final List<Integer> running;
    private final Map<Integer, Long> pausedUntilNanos = new HashMap<>();

    private Simulation(Scenario scenario, Random random) {
        this.scenario = scenario;
        this.random = random;
        network = new SimulatedNetwork(random, scenario.streams());
        scenario.slowRanks().forEach(network::slowDown);
        Settings settings = new Settings(scenario.settings(), new Properties(), Map.of());
        running = new ArrayList<>(scenario.processSets().get(0));
        ranks = running.stream()
                .map(rank -> new SimulatedRank(rank, scenario, settings, network, random))
                .toList();
    }

    /** For {@code scripts/simulate}: takes the first seed, and how many to run. */
    public static void main(String[] arguments) {
        long first = Long.parseLong(arguments[0]);
        long count = Long.parseLong(arguments[1]);
        long digest =
                LongStream.range(first, first + count).map(Simulation::ofSeed).sum();
        System.out.printf(
                "Seeds %d to %d passed. Their traffic's digest is %016x.%n", first, first + count - 1, digest);
    }

    /** Runs and checks the job of a seed, and returns the digest of its traffic. */
    static long ofSeed(long seed) {
        Random random = new Random(new SplittableRandom(seed).nextLong());
        Scenario scenario = Scenario.draw(random);
        try {
            return new Simulation(scenario, random).run().network.digest();
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    "Seed " + seed + " fails (" + scenario + "). Replay it with: scripts/simulate " + seed + " 1\n" + e,
                    e);
        }
    }

    private Simulation run() {
        int faultRound = random.nextInt(random.nextBoolean() ? 25 : 100);
        long startNanos = network.nowNanos();
        for (int round = 0, quietRounds = 0; !running.isEmpty(); round++) {
            if (network.nowNanos() - startNanos
                    > PATIENCE_NANOS * (scenario.slowRanks().isEmpty() ? 1 : 20)) {
                throw new AssertionError("The ranks " + running + " hang.");
            }
            if (round == faultRound) {
                scenario.victims().forEach(this::strike);
            }
            Collections.shuffle(running, random);
            boolean moved = false;
            for (int rank : List.copyOf(running)) {
                moved |= turn(rank);
            }
            quietRounds = moved ? 0 : quietRounds + 1;
            // A probe takes a round for each rank, so a large job's clock must not race ahead of it.
            long hurriedNanos = Math.min(200, 4_000 / ranks.size()) * MILLISECOND;
            network.pass(quietRounds < QUIET_ROUNDS_BEFORE_HURRYING ? MILLISECOND : hurriedNanos);
        }
        for (int rank = 0; rank < ranks.size(); rank++) {
            ranks.get(rank).check(suspectsOf(rank));
        }
        return this;
    }

    private void strike(int victim) {
        switch (scenario.fault()) {
            case CRASH -> {
                if (running.remove((Integer) victim)) {
                    network.crash(victim);
                }
            }
            case PARTITION -> network.cutOff(victim);
            case ABORT -> ranks.get(victim).abort();
            case EARLY_CLOSE -> ranks.get(victim).close();
            case LONG_PAUSE -> pause(victim, 6_000 + random.nextInt(15_000));
            case HARMLESS_PAUSE -> {
                if (victim == scenario.victims().get(0) && random.nextBoolean()) {
                    network.pass(random.nextLong(20_000 * MILLISECOND));
                } else if (scenario.victims().size() == 1) {
                    pause(victim, random.nextInt(scenario.slowRanks().isEmpty() ? 3_000 : 1_000));
                }
            }
            case NO_MEMORY -> network.fillHeap(victim, random.nextLong(2_000 * MILLISECOND));
            case NONE, DEADLOCK -> {}
        }
    }

    private void pause(int rank, long millis) {
        pausedUntilNanos.put(rank, network.nowNanos() + millis * MILLISECOND);
    }

    /** Each side of a partition must blame the other. Of two ranks with two names, either may be wrong. */
    private IntPredicate suspectsOf(int rank) {
        List<Integer> lastSet =
                scenario.processSets().get(scenario.processSets().size() - 1);
        if (scenario.fault() == Scenario.Fault.HARMLESS_PAUSE) {
            return blamed -> false;
        } else if (scenario.fault() == Scenario.Fault.DEADLOCK && lastSet.size() == 2) {
            return lastSet::contains;
        }
        boolean blamesTheRest = scenario.fault() == Scenario.Fault.PARTITION
                && scenario.victims().contains(rank);
        return blamed -> scenario.victims().contains(blamed) != blamesTheRest;
    }

    /** Most of the time lets a rank act and step. Returns whether that got any call further. */
    private boolean turn(int rank) {
        Engine engine = ranks.get(rank).engine;
        if (pausedUntilNanos.getOrDefault(rank, network.nowNanos()) - network.nowNanos() > 0) {
            return false;
        }
        if (ranks.get(rank).threads.isShuttingDown()) {
            if (engine.ending.drain()) {
                network.close(rank);
                running.remove((Integer) rank);
            }
            return false;
        }
        if (random.nextInt(5) == 0) {
            return false;
        }
        for (int acts = random.nextInt(4); acts > 0; acts--) {
            ranks.get(rank).act(random);
        }
        long events = engine.eventCount();
        return ranks.get(rank).threads.turn(random, network.nowNanos())
                && (engine.hasDataToMove() || events != engine.eventCount());
    }
}
