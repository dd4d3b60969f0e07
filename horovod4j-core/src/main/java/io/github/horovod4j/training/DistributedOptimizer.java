package io.github.horovod4j.training;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.internal.gradient.ParameterSpec;
import io.github.horovod4j.internal.gradient.Passes;
import io.github.horovod4j.internal.gradient.RuleState;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Updates named parameters in place from the gradients of all ranks: a {@link GradientReducer}, whose rules and errors
 * it shares, followed by an {@link UpdateRule}.
 *
 * <pre>{@code
 * DistributedOptimizer optimizer = new DistributedOptimizer(hvd, parameters, Adam.of(0.001));
 * optimizer.broadcast(0);
 * for (Batch batch : batches) {
 *     model.backward(batch, optimizer::submit);
 *     optimizer.step();
 * }
 * }</pre>
 *
 * <p>With {@code ADASUM} or {@linkplain GradientOptions#withLocalSteps local steps}, each rank applies the rule to its
 * own gradients, and the changes to the parameters are combined.
 *
 * <p>Thread-safe. Making one calls no other rank.
 */
public final class DistributedOptimizer implements Stateful {
    private record Local(Passes passes, LocalSteps steps) {}

    private final Communicator communicator;
    private final Map<String, Tensor> parameters;
    private final GradientReducer reducer;
    private final @Nullable Local local;
    private final RuleState ruleState;
    private UpdateRule rule;

    /** This step's gradients, once they are synchronized. */
    private @Nullable Map<String, Tensor> gradients;

    /** Makes an optimizer that averages gradients. */
    public DistributedOptimizer(Communicator communicator, Map<String, Tensor> parameters, UpdateRule rule) {
        this(communicator, parameters, rule, GradientOptions.defaults());
    }

    /**
     * Makes an optimizer among all ranks or a process set. It keeps the parameters' tensors, and writes them.
     *
     * @throws IllegalArgumentException if a parameter is not floating-point, is read-only or overlaps another, or the
     *     options do not fit together
     */
    public DistributedOptimizer(
            Communicator communicator, Map<String, Tensor> parameters, UpdateRule rule, GradientOptions options) {
        this.communicator = communicator;
        this.parameters = new LinkedHashMap<>(parameters);
        this.rule = requireNonNull(rule, "rule");
        List<ParameterSpec> specs = ParameterSpec.of(parameters);
        checkWritable(parameters);
        if (options.values.op == ReduceOp.ADASUM || options.values.localSteps > 1) {
            reducer = new GradientReducer(communicator, specs, options.withPassesPerStep(1));
            local = new Local(
                    new Passes(specs, options.values.passesPerStep),
                    new LocalSteps(this.parameters, reducer, options.values.localSteps));
        } else {
            reducer = new GradientReducer(communicator, specs, options);
            local = null;
        }
        ruleState = new RuleState(rule.slotNames(), parameters);
    }

    private static void checkWritable(Map<String, Tensor> parameters) {
        Map<String, Storage> seen = new LinkedHashMap<>();
        parameters.forEach((name, tensor) -> {
            Storage storage = Storage.of(tensor);
            if (storage.memory().isReadOnly()) {
                throw new IllegalArgumentException("The parameter \"" + name + "\" is read-only.");
            }
            seen.forEach((otherName, other) -> {
                if (storage.overlaps(other)) {
                    throw new IllegalArgumentException("The parameters \"" + otherName + "\" and \"" + name
                            + "\" share memory. List tied weights once, and submit the sum of their gradients.");
                }
            });
            seen.put(name, storage);
        });
    }

    /** Overwrites the parameters and the shared state with the root's, as {@link Replicas#broadcast} does. */
    public synchronized void broadcast(int root) {
        Replicas.broadcast(communicator, parameters, root);
        Replicas.broadcast(communicator, sharedState(), root);
    }

    /**
     * Gives a gradient, as {@link GradientReducer#submit} does. Leave it alone until {@link #step} has returned.
     *
     * @throws IllegalStateException also between {@link #synchronize} and {@link #step}
     */
    public synchronized void submit(String name, Tensor gradient) {
        if (gradients != null) {
            throw new IllegalStateException("The gradient of \"" + name
                    + "\" came after synchronize(). Call step() first, or discardStep() to skip this step.");
        }
        if (local == null) {
            reducer.submit(name, gradient);
        } else {
            local.passes.add(name, gradient);
        }
    }

    /**
     * Waits for the gradients that {@link #step} will apply, and returns them to be read, clipped or scaled. With
     * {@code ADASUM} or local steps they are this rank's own.
     */
    public synchronized Map<String, Tensor> synchronize() {
        if (gradients == null) {
            gradients = local == null ? reducer.synchronize() : local.passes.totals();
        }
        return gradients;
    }

    /** Synchronizes, unless that has been done, and updates every parameter. Every rank must take every step. */
    public synchronized void step() {
        try {
            Map<String, Tensor> ready = synchronize();
            if (local == null) {
                apply(ready);
            } else {
                local.steps.take(() -> apply(ready));
            }
        } finally {
            discardStep();
        }
    }

    /** Submits gradients that are all ready, and steps. If one does not fit, none is submitted. */
    public synchronized void step(Map<String, Tensor> ready) {
        ready.forEach(local == null ? reducer::check : local.passes::check);
        ready.forEach(this::submit);
        step();
    }

    private void apply(Map<String, Tensor> ready) {
        long step = ruleState.nextStep();
        parameters.forEach(
                (name, tensor) -> rule.apply(tensor, requireNonNull(ready.get(name)), ruleState.slotsOf(name), step));
    }

    /** Ends a round of local steps early, so that all ranks hold the same parameters. Otherwise it does nothing. */
    public synchronized void endLocalSteps() {
        if (local != null) {
            local.steps.endRound();
        }
    }

    /** Returns the rule that the next step will apply. */
    public synchronized UpdateRule rule() {
        return rule;
    }

    /**
     * Changes hyperparameters. They are not part of the state, so every rank must make the same change.
     *
     * @throws IllegalArgumentException if the new rule keeps other slots than the old one
     */
    public synchronized void setRule(UpdateRule newRule) {
        if (!newRule.slotNames().equals(rule.slotNames())) {
            throw new IllegalArgumentException(newRule + " keeps " + newRule.slotNames() + ", but this optimizer holds "
                    + rule.slotNames() + ". Make a new optimizer.");
        }
        rule = newRule;
    }

    /** Changes the rule's learning rate. */
    public synchronized void setLearningRate(double rate) {
        rule = rule.withLearningRate(rate);
    }

    /**
     * Returns the count of {@code steps}, the rule's slots as {@code SLOT/NAME}, and the reducer's shared state. The
     * parameters are not included. Where ranks step alone, the count and the slots are local state.
     */
    @Override
    public synchronized Map<String, Tensor> sharedState() {
        return joined(local == null ? ruleState.tensors() : local.steps.sharedState(), reducer.sharedState());
    }

    @Override
    public synchronized Map<String, Tensor> localState() {
        return joined(local == null ? Map.of() : ruleState.tensors(), reducer.localState());
    }

    private static Map<String, Tensor> joined(Map<String, Tensor> first, Map<String, Tensor> second) {
        Map<String, Tensor> both = new LinkedHashMap<>(first);
        both.putAll(second);
        return Collections.unmodifiableMap(both);
    }

    /**
     * Forgets this step's gradients. Unless the job has failed, every rank calls {@link #synchronize} and then this.
     */
    @Override
    public synchronized void discardStep() {
        gradients = null;
        reducer.discardStep();
        if (local != null) {
            local.passes.clear();
        }
    }
}
