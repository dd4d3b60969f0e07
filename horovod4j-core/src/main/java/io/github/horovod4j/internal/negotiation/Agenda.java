package io.github.horovod4j.internal.negotiation;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The calls that all ranks agree on and that have yet to run. Rank 0 decides their order and batches; the others
 * follow.
 */
final class Agenda<C extends Call> {
    private final Map<String, C> agreed = new LinkedHashMap<>();
    private final Deque<List<Topic>> orders = new ArrayDeque<>();
    private long firstAgreedNanos;

    /** A name cannot be here twice, since a rank may not reuse one until its call has ended. */
    void add(C call, long nowNanos) {
        if (agreed.isEmpty()) {
            firstAgreedNanos = nowNanos;
        }
        agreed.put(call.name(), call);
    }

    boolean isEmpty() {
        return agreed.isEmpty();
    }

    long firstAgreedNanos() {
        return firstAgreedNanos;
    }

    /** On rank 0: removes every call, in batches. */
    List<List<C>> takeAll(long fusionThresholdBytes) {
        List<List<C>> batches = Fusion.plan(agreed.values(), fusionThresholdBytes);
        agreed.clear();
        return batches;
    }

    void ordered(List<Topic> batch) {
        orders.add(batch);
    }

    /** Elsewhere: removes the next batch. Rank 0's order can outrun a third rank's vote, and then it has to wait. */
    @Nullable
    List<C> takeOrdered() {
        List<Topic> order = orders.peek();
        if (order == null) {
            return null;
        }
        // The last is the likeliest to be missing.
        for (int i = order.size() - 1; i >= 0; i--) {
            if (!agreed.containsKey(order.get(i).name())) {
                return null;
            }
        }
        List<C> batch = new ArrayList<>(order.size());
        for (Topic topic : orders.remove()) {
            batch.add(requireNonNull(agreed.remove(topic.name())));
        }
        return batch;
    }
}
