package io.github.horovod4j.soak;

import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.horovod4j.Rendezvous;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.BusyRank;
import io.github.horovod4j.testing.BusyRank.Outcome;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.TwoHosts;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** How soon a failure is named. Each method prints its figures, and tells whether they meet the limit. */
final class Timings {
    private static final int RANKS = 4;
    private static final Duration HEARTBEAT_TIMEOUT = Duration.ofSeconds(3);
    private static final Duration SILENCE_LIMIT = HEARTBEAT_TIMEOUT.plusSeconds(2);
    private static final Map<String, String> SHORT_HEARTBEAT =
            Map.of("HOROVOD_HEARTBEAT_TIMEOUT_SECONDS", Long.toString(HEARTBEAT_TIMEOUT.toSeconds()));
    private static final Random RANDOM = new Random();

    private Timings() {}

    /** Processes that go from job to job. */
    private static final class Crew implements AutoCloseable {
        private final List<BusyRank> ranks;

        Crew(IntFunction<BusyRank> starter) {
            ranks = new ArrayList<>(IntStream.range(0, RANKS).mapToObj(starter).toList());
        }

        void join(Rendezvous rendezvous, Fabric fabric, Map<String, String> settings) throws IOException {
            for (int rank = 0; rank < RANKS; rank++) {
                ranks.get(rank)
                        .join(Fabric.with(
                                Fabric.with(rendezvous.config(rank, RANKS), fabric.settingsOf(rank)), settings));
            }
        }

        /** Waits for what the survivors say, and replaces the victim. */
        void mourn(int victim, long causeNanos, Tally tally) throws IOException {
            List<Outcome> outcomes = IntStream.range(0, RANKS)
                    .filter(rank -> rank != victim)
                    .mapToObj(rank -> ranks.get(rank).awaitOutcome())
                    .toList();
            tally.add(causeNanos, outcomes, outcomes.stream().allMatch(outcome -> saysLost(outcome, victim)));
            ranks.set(victim, new BusyRank()).close();
        }

        @Override
        public void close() throws IOException {
            for (BusyRank rank : ranks) {
                rank.close();
            }
        }
    }

    private static boolean saysLost(Outcome outcome, int rank) {
        return outcome.blamed() == rank && outcome.message().startsWith("rank " + rank + " was lost");
    }

    private static void waitARandomMoment() throws InterruptedException {
        TimeUnit.MICROSECONDS.sleep(RANDOM.nextInt(200_000));
    }

    /** Every third kill is timed from the last registration, so that some come while the job is still forming. */
    static boolean kills(Fabric fabric, int rounds) throws Exception {
        Tally tally = new Tally("A killed rank, " + fabric, Duration.ofSeconds(1));
        try (Rendezvous rendezvous = Rendezvous.open();
                Crew crew = new Crew(rank -> new BusyRank())) {
            for (int round = 0; round < rounds; round++) {
                crew.join(rendezvous, fabric, Map.of());
                crew.ranks.forEach(round % 3 == 0 ? BusyRank::awaitRegistered : BusyRank::awaitRunning);
                waitARandomMoment();
                int victim = RANDOM.nextInt(RANKS);
                long killedNanos = System.nanoTime();
                crew.ranks.get(victim).child().process().destroyForcibly();
                crew.mourn(victim, killedNanos, tally);
            }
        }
        return tally.report();
    }

    static boolean freezes(int rounds) throws Exception {
        Tally tally = new Tally("A frozen rank", SILENCE_LIMIT);
        try (Rendezvous rendezvous = Rendezvous.open();
                Crew crew = new Crew(rank -> new BusyRank())) {
            for (int round = 0; round < rounds; round++) {
                crew.join(rendezvous, round % 2 == 0 ? Fabric.SHARED_MEMORY : Fabric.TCP, SHORT_HEARTBEAT);
                crew.ranks.forEach(BusyRank::awaitRunning);
                waitARandomMoment();
                int victim = RANDOM.nextInt(RANKS);
                long frozenNanos = System.nanoTime();
                crew.ranks.get(victim).child().signal("STOP");
                crew.mourn(victim, frozenNanos, tally);
            }
        }
        return tally.report();
    }

    /** Each host has half of the ranks, and every rank must name one of the other host. */
    static boolean cuts(int rounds) throws Exception {
        Tally tally = new Tally("A cut link", SILENCE_LIMIT);
        for (int round = 0; round < rounds; round++) {
            try (TwoHosts hosts = new TwoHosts();
                    Crew crew = new Crew(rank -> new BusyRank(command -> hosts.on(hostOf(rank), command)))) {
                for (int rank = 0; rank < RANKS; rank++) {
                    crew.ranks.get(rank).join(Fabric.with(TwoHosts.config(rank, RANKS, hostOf(rank)), SHORT_HEARTBEAT));
                }
                crew.ranks.forEach(BusyRank::awaitRunning);
                waitARandomMoment();
                long cutNanos = System.nanoTime();
                hosts.cut();
                List<Outcome> outcomes =
                        crew.ranks.stream().map(BusyRank::awaitOutcome).toList();
                tally.add(cutNanos, outcomes, IntStream.range(0, RANKS).allMatch(rank -> {
                    Outcome outcome = outcomes.get(rank);
                    return hostOf(outcome.blamed()) != hostOf(rank) && saysLost(outcome, outcome.blamed());
                }));
            }
        }
        return tally.report();
    }

    private static int hostOf(int rank) {
        return 2 * rank / RANKS;
    }

    /** The ranks are threads, of jobs of 2, 4 and 20 in turn. The clock starts with the first of their calls. */
    static boolean deadlocks(int rounds) {
        Tally tally = new Tally("A deadlock", Duration.ofSeconds(10));
        for (int round = 0; round < rounds; round++) {
            AtomicLong firstCallNanos = new AtomicLong(Long.MAX_VALUE);
            List<Outcome> outcomes = Fabric.MIXED.call(List.of(2, 4, 20).get(round % 3), Map.of(), hvd -> {
                firstCallNanos.accumulateAndGet(System.nanoTime(), Math::min);
                JobFailedException failure = catchThrowableOfType(
                        JobFailedException.class,
                        () -> hvd.allreduce(hvd.rank() == 1 ? "b" : "a", Tensor.wrap(new int[1]), ReduceOp.SUM));
                return new Outcome(failure.rank(), System.nanoTime(), failure.getMessage());
            });
            tally.add(
                    firstCallNanos.get(),
                    outcomes,
                    outcomes.stream().allMatch(outcome -> outcome.message().startsWith("Deadlock")));
        }
        return tally.report();
    }
}
