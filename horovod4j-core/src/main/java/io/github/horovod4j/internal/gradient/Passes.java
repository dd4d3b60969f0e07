package io.github.horovod4j.internal.gradient;

import io.github.horovod4j.internal.arithmetic.Vectors;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.Tensor;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Collects one step's gradients on this rank, and sums them over its backward passes. */
public final class Passes {
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private final int passesPerStep;

    private static final class Entry {
        final ParameterSpec spec;
        int passes;

        /** The sum of the passes before the last. Made on first need, and kept. */
        @Nullable
        Tensor own;

        /** The step's gradient, once it is complete. */
        @Nullable
        Tensor total;

        Entry(ParameterSpec spec) {
            this.spec = spec;
        }

        Tensor own() {
            if (own == null) {
                own = Tensor.allocate(spec.type(), spec.shape().toArray());
            }
            return own;
        }
    }

    public Passes(List<ParameterSpec> parameters, int passesPerStep) {
        this.passesPerStep = passesPerStep;
        for (ParameterSpec spec : parameters) {
            if (!spec.type().isFloatingPoint()) {
                throw new IllegalArgumentException("The parameter \"" + spec.name() + "\" is " + spec.form()
                        + ". Only floating-point tensors have gradients, so leave it out.");
            }
            entries.put(spec.name(), new Entry(spec));
        }
    }

    /** Takes a pass's gradient, and tells whether it was the last, in which case it now holds the sum of all. */
    public boolean add(String name, Tensor gradient) {
        check(name, gradient);
        Entry entry = entry(name);
        boolean first = entry.passes++ == 0;
        if (entry.passes == passesPerStep) {
            if (!first) {
                Vectors.add(gradient, 1, entry.own());
            }
            entry.total = gradient;
        } else if (first) {
            entry.own().copyFrom(gradient);
        } else {
            Vectors.add(entry.own(), 1, gradient);
        }
        return entry.total != null;
    }

    /** Throws if {@link #add} would. */
    public void check(String name, Tensor gradient) {
        Entry entry = entry(name);
        if (gradient == null || !entry.spec.fits(gradient)) {
            throw new IllegalArgumentException("The gradient of \"" + name + "\" is " + gradient
                    + ", but the parameter is " + entry.spec.form() + ".");
        }
        if (Storage.of(gradient).memory().isReadOnly()) {
            throw new IllegalArgumentException(
                    "The gradient of \"" + name + "\" is read-only, and the result is written there. Give a copy.");
        }
        if (entry.total != null) {
            throw new IllegalStateException("The gradient of \"" + name + "\" is already complete, after "
                    + entry.passes + " of " + passesPerStep
                    + " backward passes. Finish the step first, or raise withPassesPerStep.");
        }
    }

    private Entry entry(String name) {
        Entry entry = entries.get(name);
        if (entry == null) {
            throw new IllegalArgumentException("There is no parameter \"" + name + "\" among the " + entries.size()
                    + " given, such as " + entries.keySet().stream().limit(3).toList() + ".");
        }
        return entry;
    }

    /** Completes a gradient with the passes that it has had. One that has had none is zero. */
    public Tensor total(String name) {
        Entry entry = entry(name);
        if (entry.total == null) {
            entry.total = entry.own();
            if (entry.passes == 0) {
                Vectors.clear(entry.total);
            }
        }
        return entry.total;
    }

    /** Completes every gradient. */
    public Map<String, Tensor> totals() {
        Map<String, Tensor> totals = new LinkedHashMap<>();
        entries.keySet().forEach(name -> totals.put(name, total(name)));
        return Collections.unmodifiableMap(totals);
    }

    /** Starts a new step, and lets go of the caller's tensors. */
    public void clear() {
        for (Entry entry : entries.values()) {
            entry.passes = 0;
            entry.total = null;
        }
    }
}
