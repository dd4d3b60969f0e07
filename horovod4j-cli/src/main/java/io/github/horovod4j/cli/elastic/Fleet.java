package io.github.horovod4j.cli.elastic;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.cli.hosts.Host;
import io.github.horovod4j.cli.hosts.HostList;
import io.github.horovod4j.internal.text.Words;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;

/** Which workers run on which hosts, and where one should be started or retired. It holds no thread or clock. */
public final class Fleet {
    static final int FAILURES_TO_SET_ASIDE = 3;

    /** Before a slot is filled again, so that a worker that cannot start does not spin. */
    static final long PAUSE_NANOS = Duration.ofSeconds(1).toNanos();

    /** A worker that is to be started. */
    public record Berth(int worker, Host host) {}

    private static final class Standing {
        private Host host;
        private int offeredSlots;
        private int failures;
        private int timesSetAside;
        private boolean bannedForGood;
        private long usableAtNanos;

        /** Workers from this number up were started after the last failure. Older ones may have gone down with it. */
        private int firstFreshWorker;

        Standing(Host host, long nowNanos) {
            this.host = host;
            usableAtNanos = nowNanos;
        }
    }

    private final int maxSize;
    private final Optional<Cooldown> cooldown;
    private final SplittableRandom jitter = new SplittableRandom();
    private final Map<String, Standing> hosts = new LinkedHashMap<>();
    private final NavigableMap<Integer, Standing> running = new TreeMap<>();
    private final Set<Integer> retiring = new HashSet<>();
    private int nextWorker;

    /** With no {@code cooldown}, a host is set aside for good. */
    public Fleet(int maxSize, Optional<Cooldown> cooldown) {
        this.maxSize = maxSize;
        this.cooldown = cooldown;
    }

    /**
     * Takes the hosts that are now on offer, and returns the workers that they have no slot for, the youngest first.
     */
    public List<Integer> offer(HostList offered, long nowNanos) {
        hosts.values().forEach(standing -> standing.offeredSlots = 0);
        for (Host host : offered.all()) {
            Standing standing =
                    hosts.computeIfAbsent(host.name().toLowerCase(Locale.ROOT), name -> new Standing(host, nowNanos));
            standing.host = host;
            standing.offeredSlots = host.slots();
        }
        Map<Standing, Integer> staying = new HashMap<>();
        List<Integer> surplus = new ArrayList<>();
        running.forEach((worker, standing) -> {
            if (!retiring.contains(worker) && staying.merge(standing, 1, Integer::sum) > standing.offeredSlots) {
                surplus.add(0, worker);
            }
        });
        retiring.addAll(surplus);
        return surplus;
    }

    /** Fills the free slots. Each worker counts as running from now until it has {@link #ended}. */
    public List<Berth> fill(long nowNanos) {
        Map<Standing, Integer> taken = new HashMap<>();
        running.values().forEach(standing -> taken.merge(standing, 1, Integer::sum));
        List<Berth> berths = new ArrayList<>();
        for (Standing standing : hosts.values()) {
            boolean usable = !standing.bannedForGood && nowNanos - standing.usableAtNanos >= 0;
            int free = usable ? standing.offeredSlots - taken.getOrDefault(standing, 0) : 0;
            for (; free > 0 && running.size() - retiring.size() < maxSize; free--) {
                running.put(nextWorker, standing);
                berths.add(new Berth(nextWorker++, standing.host));
            }
        }
        return berths;
    }

    /** A commit shows that the worker's host can train. */
    public void committed(int worker) {
        Optional.ofNullable(running.get(worker)).ifPresent(standing -> standing.failures = 0);
    }

    /** Frees a worker's slot. If its failure sets the host aside, returns a sentence that says so. */
    public Optional<String> ended(int worker, boolean failed, long nowNanos) {
        Standing standing = requireNonNull(running.remove(worker));
        retiring.remove(worker);
        if (nowNanos + PAUSE_NANOS - standing.usableAtNanos > 0) {
            standing.usableAtNanos = nowNanos + PAUSE_NANOS;
        }
        if (!failed || worker < standing.firstFreshWorker) {
            return Optional.empty();
        }
        standing.firstFreshWorker = nextWorker;
        return ++standing.failures < FAILURES_TO_SET_ASIDE
                ? Optional.empty()
                : Optional.of(setAside(standing, nowNanos));
    }

    private String setAside(Standing standing, long nowNanos) {
        String sentence = standing.host.name() + " has failed " + standing.failures
                + " times with no commit between, and gets no new worker";
        standing.failures = 0;
        if (cooldown.isEmpty()) {
            standing.bannedForGood = true;
            return sentence + ".";
        }
        long nanos = cooldown.get().nanosAfter(standing.timesSetAside++, jitter);
        standing.usableAtNanos = nowNanos + nanos;
        return sentence + " for " + Words.seconds(nanos) + ".";
    }

    /** Tells whether there are hosts on offer, and all are set aside for good. */
    public boolean areAllBanned() {
        List<Standing> offered = hosts.values().stream()
                .filter(standing -> standing.offeredSlots > 0)
                .toList();
        return !offered.isEmpty() && offered.stream().allMatch(standing -> standing.bannedForGood);
    }

    /** Returns the most workers that the hosts on offer can still have at once. */
    public long capacity() {
        return hosts.values().stream()
                        .mapToLong(standing -> standing.bannedForGood ? 0 : standing.offeredSlots)
                        .sum()
                + running.values().stream()
                        .filter(standing -> standing.bannedForGood)
                        .count();
    }
}
