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
public final class HostManager {
    static final int FAILURES_TO_BLACKLIST = 3;

    /** Before a slot is filled again, so that a worker that cannot start does not spin. */
    static final long PAUSE_NANOS = Duration.ofSeconds(1).toNanos();

    /** A free slot of a host, and the worker that is to be started in it. */
    public record Slot(int worker, Host host) {}

    private static final class HostState {
        private Host host;
        private int offeredSlots;
        private int failures;
        private int timesBlacklisted;
        private boolean blacklistedForGood;
        private long usableAtNanos;

        /** Workers from this number up were started after the last failure. Older ones may have gone down with it. */
        private int firstFreshWorker;

        HostState(Host host, long nowNanos) {
            this.host = host;
            usableAtNanos = nowNanos;
        }
    }

    private final int maxSize;
    private final Optional<Cooldown> cooldown;
    private final SplittableRandom jitter = new SplittableRandom();
    private final Map<String, HostState> hosts = new LinkedHashMap<>();
    private final NavigableMap<Integer, HostState> running = new TreeMap<>();
    private final Set<Integer> retiring = new HashSet<>();
    private int nextWorker;

    /** With no {@code cooldown}, a host is blacklisted for good. */
    public HostManager(int maxSize, Optional<Cooldown> cooldown) {
        this.maxSize = maxSize;
        this.cooldown = cooldown;
    }

    /**
     * Takes the hosts that are now on offer, and returns the workers that they have no slot for, the youngest first.
     */
    public List<Integer> offer(HostList offered, long nowNanos) {
        hosts.values().forEach(state -> state.offeredSlots = 0);
        for (Host host : offered.all()) {
            HostState state =
                    hosts.computeIfAbsent(host.name().toLowerCase(Locale.ROOT), name -> new HostState(host, nowNanos));
            state.host = host;
            state.offeredSlots = host.slots();
        }
        Map<HostState, Integer> staying = new HashMap<>();
        List<Integer> surplus = new ArrayList<>();
        running.forEach((worker, state) -> {
            if (!retiring.contains(worker) && staying.merge(state, 1, Integer::sum) > state.offeredSlots) {
                surplus.add(0, worker);
            }
        });
        retiring.addAll(surplus);
        return surplus;
    }

    /** Fills the free slots. Each worker counts as running from now until it has {@link #ended}. */
    public List<Slot> fill(long nowNanos) {
        Map<HostState, Integer> taken = new HashMap<>();
        running.values().forEach(state -> taken.merge(state, 1, Integer::sum));
        List<Slot> slots = new ArrayList<>();
        for (HostState state : hosts.values()) {
            boolean usable = !state.blacklistedForGood && nowNanos - state.usableAtNanos >= 0;
            int free = usable ? state.offeredSlots - taken.getOrDefault(state, 0) : 0;
            for (; free > 0 && running.size() - retiring.size() < maxSize; free--) {
                running.put(nextWorker, state);
                slots.add(new Slot(nextWorker++, state.host));
            }
        }
        return slots;
    }

    /** A commit shows that the worker's host can train. */
    public void committed(int worker) {
        Optional.ofNullable(running.get(worker)).ifPresent(state -> state.failures = 0);
    }

    /** Frees a worker's slot. If its failure blacklists the host, returns a sentence that says so. */
    public Optional<String> ended(int worker, boolean failed, long nowNanos) {
        HostState state = requireNonNull(running.remove(worker));
        retiring.remove(worker);
        if (nowNanos + PAUSE_NANOS - state.usableAtNanos > 0) {
            state.usableAtNanos = nowNanos + PAUSE_NANOS;
        }
        if (!failed || worker < state.firstFreshWorker) {
            return Optional.empty();
        }
        state.firstFreshWorker = nextWorker;
        return ++state.failures < FAILURES_TO_BLACKLIST ? Optional.empty() : Optional.of(blacklist(state, nowNanos));
    }

    private String blacklist(HostState state, long nowNanos) {
        String sentence = state.host.name() + " has failed " + state.failures
                + " times with no commit between, and gets no new worker";
        state.failures = 0;
        if (cooldown.isEmpty()) {
            state.blacklistedForGood = true;
            return sentence + ".";
        }
        long nanos = cooldown.get().nanosAfter(state.timesBlacklisted++, jitter);
        state.usableAtNanos = nowNanos + nanos;
        return sentence + " for " + Words.seconds(nanos) + ".";
    }

    /** Tells whether there are hosts on offer, and all are blacklisted for good. */
    public boolean areAllBlacklisted() {
        List<HostState> offered =
                hosts.values().stream().filter(state -> state.offeredSlots > 0).toList();
        return !offered.isEmpty() && offered.stream().allMatch(state -> state.blacklistedForGood);
    }

    /** Returns the most workers that the hosts on offer can still have at once. */
    public long capacity() {
        return hosts.values().stream()
                        .mapToLong(state -> state.blacklistedForGood ? 0 : state.offeredSlots)
                        .sum()
                + running.values().stream()
                        .filter(state -> state.blacklistedForGood)
                        .count();
    }
}
