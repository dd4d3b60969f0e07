package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;
import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.UpdateRule;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The optimizer of one shard: its slots, its count of steps, and in synchronous mode the round's gradients. */
final class ShardOptimizer {
    private record Range(long from, long to) {}

    private final Tensor weights;
    private final ElementRuns elementRuns;
    private final Map<String, Tensor> slots = new TreeMap<>();
    private long steps;

    /** The step of each rank's latest push, whose packets may come between those of others. */
    private final Map<Integer, Long> stepByRank = new HashMap<>();

    private final TreeMap<Integer, Update> roundByRank = new TreeMap<>();
    private final List<Range> touched = new ArrayList<>();
    private @Nullable Tensor sums;

    ShardOptimizer(Tensor weights, ElementRuns elementRuns) {
        this.weights = weights;
        this.elementRuns = elementRuns;
    }

    @Nullable
    Tensor slot(String name) {
        return slots.get(name);
    }

    void describe(WireWriter out) {
        out.number(steps).number(slots.size());
        slots.keySet().forEach(out::text);
    }

    void reset(WireReader in) {
        steps = in.number();
        require(steps >= 0, "it counts steps below zero");
        slots.clear();
        for (int left = in.number(StoreCheckpoints.MAX_SLOTS); left > 0; left--) {
            slots.put(in.text(), blank());
        }
    }

    private Tensor blank() {
        return Tensor.allocate(weights.dataType(), weights.elementCount());
    }

    private List<Tensor> slotsOf(UpdateRule rule) {
        return rule.slotNames().stream()
                .map(name -> slots.computeIfAbsent(name, unused -> blank()))
                .toList();
    }

    /** Applies one packet of a gradient at once. */
    void applyGradient(int rank, PushPull.Header header, long[] starts, ByteBuffer values) {
        if (header.first()) {
            stepByRank.put(rank, ++steps);
        }
        Long step = stepByRank.get(rank);
        UpdateRule rule = header.update().rule();
        if (step == null || rule == null) {
            throw new MalformedMessageException("its gradient has no start or no rule");
        }
        List<Tensor> state = slotsOf(rule);
        long runLength = header.runLength();
        Tensor gradient = Tensor.wrap(values, weights.dataType(), starts.length, runLength);
        for (int run = 0; run < starts.length; run++) {
            update(rule, state, gradient.slice(run, run + 1L), starts[run], step);
        }
    }

    private void update(UpdateRule rule, List<Tensor> state, Tensor gradient, long from, long step) {
        long to = from + gradient.elementCount();
        rule.apply(
                weights.slice(from, to),
                gradient,
                state.stream().map(slot -> slot.slice(from, to)).toList(),
                step);
    }

    /** Adds one packet of a gradient to the round's. */
    void accumulate(int rank, PushPull.Header header, long[] starts, ByteBuffer values) {
        sums = sums == null ? blank() : sums;
        roundByRank.put(rank, header.update());
        elementRuns.combine(ReduceOp.SUM, sums, starts, header.runLength(), values);
        for (long start : starts) {
            touched.add(new Range(start, start + header.runLength()));
        }
    }

    /** Applies the mean of the round's gradients, by the lowest rank's rule, to each cell that any of them touched. */
    void endRound() {
        if (roundByRank.isEmpty()) {
            return;
        }
        UpdateRule rule = roundByRank.firstEntry().getValue().rule();
        List<Tensor> state = rule == null ? List.of() : slotsOf(rule);
        steps++;
        touched.sort(Comparator.comparingLong(Range::from));
        long done = 0;
        for (Range range : touched) {
            for (done = Math.max(done, range.from); done < range.to; ) {
                long to = Math.min(range.to, done + ElementRuns.BLOCK_ELEMENTS);
                Tensor mean = requireNonNull(sums).slice(done, to);
                elementRuns.divide(mean, roundByRank.size());
                if (rule == null) {
                    weights.slice(done, to).copyFrom(mean);
                } else {
                    update(rule, state, mean, done, steps);
                }
                elementRuns.clear(mean);
                done = to;
            }
        }
        touched.clear();
        roundByRank.clear();
    }
}
