package io.github.horovod4j.kvstore;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.store.StoreConfig;
import io.github.horovod4j.internal.store.StoreConfig.Consistency;
import io.github.horovod4j.internal.store.StoreConfig.Functions;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;

/**
 * How a {@link KvStore} works. All ranks must give the same mode, staleness and servers.
 *
 * <p>Immutable: each {@code with} method returns a changed copy, or throws {@link IllegalArgumentException}.
 */
public final class StoreOptions {
    private final Mode mode;
    private final int staleness;
    private final List<Integer> servers;
    private final Functions functions;

    private StoreOptions(Mode mode, int staleness, List<Integer> servers, Functions functions) {
        this.mode = mode;
        this.staleness = staleness;
        this.servers = servers;
        this.functions = functions;
    }

    /** Returns options in which every rank serves. Bounded staleness starts with a bound of 1. */
    public static StoreOptions of(Mode mode) {
        return new StoreOptions(requireNonNull(mode, "mode"), 1, List.of(), new Functions(Map.of(), Map.of()));
    }

    /** Lets a rank get this many pushes ahead of the slowest, in the mode {@link Mode#BOUNDED_STALENESS}. */
    public StoreOptions withStaleness(int pushes) {
        if (mode != Mode.BOUNDED_STALENESS) {
            throw new IllegalArgumentException("Only BOUNDED_STALENESS has a staleness, and the mode is " + mode + ".");
        }
        if (pushes < 0) {
            throw new IllegalArgumentException("The staleness is " + pushes + ", and must be at least 0.");
        }
        return new StoreOptions(mode, pushes, servers, functions);
    }

    /** Keeps the data on these ranks alone. They may also push and pull, or just close the store at once. */
    public StoreOptions withServers(int... ranks) {
        List<Integer> sorted = IntStream.of(ranks).sorted().distinct().boxed().toList();
        if (sorted.isEmpty() || sorted.size() < ranks.length || sorted.get(0) < 0) {
            throw new IllegalArgumentException(
                    "The servers are " + Arrays.toString(ranks) + ", and must be one or more different ranks.");
        }
        return new StoreOptions(mode, staleness, sorted, functions);
    }

    /**
     * Registers a function for {@link Aggregator#function} on floating-point tables. Only servers need it. It is given
     * an element's stored value and the pushed one, and returns the new value. It runs on a worker thread, for several
     * tables at once, and must not call the store.
     */
    public StoreOptions withRealFunction(String name, DoubleBinaryOperator function) {
        return new StoreOptions(
                mode, staleness, servers, new Functions(with(functions.real(), name, function), functions.integer()));
    }

    /** Registers a function as {@link #withRealFunction} does, for integer tables. Its result is cast to the type. */
    public StoreOptions withIntegerFunction(String name, LongBinaryOperator function) {
        return new StoreOptions(
                mode, staleness, servers, new Functions(functions.real(), with(functions.integer(), name, function)));
    }

    private static <T> Map<String, T> with(Map<String, T> known, String name, T function) {
        Map<String, T> more = new HashMap<>(known);
        more.put(Aggregator.checkedName(name), requireNonNull(function, "function"));
        return Map.copyOf(more);
    }

    Mode mode() {
        return mode;
    }

    StoreConfig config(int size) {
        return new StoreConfig(
                servers.isEmpty() ? IntStream.range(0, size).boxed().toList() : servers,
                switch (mode) {
                    case SYNCHRONOUS -> Consistency.SYNCHRONOUS;
                    case ASYNCHRONOUS -> Consistency.ASYNCHRONOUS;
                    case BOUNDED_STALENESS -> Consistency.BOUNDED_STALENESS;
                },
                staleness,
                functions);
    }

    /** Describes what all ranks must agree on. */
    @Override
    public String toString() {
        return "StoreOptions[" + mode + (mode == Mode.BOUNDED_STALENESS ? " of " + staleness : "") + ", servers="
                + (servers.isEmpty() ? "all" : servers) + "]";
    }
}
