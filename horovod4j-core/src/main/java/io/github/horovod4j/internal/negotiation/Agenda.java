package io.github.horovod4j.internal.negotiation;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The calls that all ranks agree on and that have yet to run. Rank 0 decides their order and batches for all. */
final class Agenda<C extends Call> {
    private final boolean leads;

    /** On rank 0, in the order of agreement. */
    private final List<C> ready = new ArrayList<>();

    /** Elsewhere, by name. Only messages between two ranks can have several of one name pending. */
    private final Map<String, Deque<C>> awaitingOrder = new HashMap<>();

    private final Deque<Batch<Topic>> orders = new ArrayDeque<>();
    private final List<C> gathered = new ArrayList<>();
    private long firstReadyNanos;

    Agenda(boolean leads) {
        this.leads = leads;
    }

    void add(C call, long nowNanos) {
        if (!leads) {
            awaitingOrder
                    .computeIfAbsent(call.name(), name -> new ArrayDeque<>(1))
                    .add(call);
            return;
        }
        if (ready.isEmpty()) {
            firstReadyNanos = nowNanos;
        }
        ready.add(call);
    }

    /** Returns how long the ready calls will wait for company, or {@code Long.MAX_VALUE} if there are none. */
    long nanosUntilDue(long cycleNanos, long nowNanos) {
        return ready.isEmpty() ? Long.MAX_VALUE : firstReadyNanos + cycleNanos - nowNanos;
    }

    /** On rank 0: removes every call, in batches. */
    List<Batch<C>> takeAll(Policy policy) {
        List<Batch<C>> batches = Fusion.plan(ready, policy);
        ready.clear();
        return batches;
    }

    void ordered(Batch<Topic> batch) {
        orders.add(batch);
    }

    /** Elsewhere: removes the next batch. Rank 0's order can outrun a third rank's vote, and then it has to wait. */
    @Nullable
    Batch<C> takeOrdered() {
        Batch<Topic> order = orders.peek();
        if (order == null) {
            return null;
        }
        while (gathered.size() < order.calls().size()) {
            String name = order.calls().get(gathered.size()).name();
            Deque<C> calls = awaitingOrder.get(name);
            if (calls == null) {
                return null;
            }
            gathered.add(calls.remove());
            if (calls.isEmpty()) {
                awaitingOrder.remove(name);
            }
        }
        orders.remove();
        Batch<C> batch = new Batch<>(List.copyOf(gathered), order.tactic());
        gathered.clear();
        return batch;
    }

    /** Returns a call that no order received so far will start. */
    Optional<String> anyUnordered() {
        return orders.isEmpty() ? awaitingOrder.keySet().stream().findAny() : Optional.empty();
    }

    boolean isEmpty() {
        return ready.isEmpty() && awaitingOrder.isEmpty() && orders.isEmpty();
    }
}
