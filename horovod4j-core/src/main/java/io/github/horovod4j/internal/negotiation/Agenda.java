package io.github.horovod4j.internal.negotiation;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The calls that all ranks agree on and that have yet to run. Rank 0 decides their order and batches for all. */
final class Agenda<C extends Call> {
    private final boolean leads;

    /** In the order of agreement, which is nearly always the one that rank 0 will give. */
    private final Deque<C> ready = new ArrayDeque<>();

    /** Those that an order has passed over, by name. Only messages between two ranks can have several of one name. */
    private final Map<String, Deque<C>> passedOver = new HashMap<>();

    private final Deque<Batch<Topic>> orders = new ArrayDeque<>();
    private final List<C> gathered = new ArrayList<>();
    private long firstReadyNanos;

    Agenda(boolean leads) {
        this.leads = leads;
    }

    void add(C call, long nowNanos) {
        if (ready.isEmpty()) {
            firstReadyNanos = nowNanos;
        }
        ready.add(call);
    }

    /** Returns how long the ready calls will wait for company, or {@code Long.MAX_VALUE} if there are none. */
    long nanosUntilDue(long cycleNanos, long nowNanos) {
        return !leads || ready.isEmpty() ? Long.MAX_VALUE : firstReadyNanos + cycleNanos - nowNanos;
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
            C call = take(order.calls().get(gathered.size()).name());
            if (call == null) {
                return null;
            }
            gathered.add(call);
        }
        orders.remove();
        Batch<C> batch = new Batch<>(List.copyOf(gathered), order.tactic());
        gathered.clear();
        return batch;
    }

    private @Nullable C take(String name) {
        Deque<C> older = passedOver.isEmpty() ? null : passedOver.get(name);
        if (older != null) {
            if (older.size() == 1) {
                passedOver.remove(name);
            }
            return older.remove();
        }
        C call = ready.poll();
        for (; call != null && !call.name().equals(name); call = ready.poll()) {
            passedOver
                    .computeIfAbsent(call.name(), unused -> new ArrayDeque<>(1))
                    .add(call);
        }
        return call;
    }

    /** Returns a call that no order received so far will start. */
    Optional<String> anyUnordered() {
        return leads || !orders.isEmpty()
                ? Optional.empty()
                : Stream.concat(passedOver.keySet().stream(), ready.stream().map(Call::name))
                        .findFirst();
    }

    boolean isEmpty() {
        return ready.isEmpty() && passedOver.isEmpty() && orders.isEmpty();
    }
}
