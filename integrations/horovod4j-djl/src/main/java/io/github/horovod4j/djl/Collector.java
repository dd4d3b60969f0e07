package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.pytorch.engine.PtGradientCollector;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.jni.JniUtils;
import ai.djl.training.GradientCollector;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Runs backward passes, each weighted by this rank's share of its batch. It belongs to its thread, as PyTorch's
 * gradient mode does, and serves every trainer whose forward pass runs there.
 *
 * <p>DJL cannot call Java from within a backward pass. So where one must call the other ranks, the forward pass cuts
 * the graph, and the pieces are run one after another, from the last.
 */
final class Collector implements GradientCollector {
    private static final ThreadLocal<Collector> OPEN = new ThreadLocal<>();
    private static final AtomicBoolean ENGINES_IS_OPEN =
            (AtomicBoolean) Fields.read(PtGradientCollector.class, "isCollecting", PtGradientCollector.class);

    private final NDManager scope;
    private final StepGradients owner;
    private final boolean wasInGradMode = JniUtils.isGradMode();
    private final List<BooleanSupplier> pieces = new ArrayList<>();
    private ToDoubleFunction<NDArray> factorOfLoss = loss -> 1;

    /**
     * A place where the graph is cut.
     *
     * @param upstream null if nothing before the cut is trained
     * @param leaf has the same values, and collects their gradient
     */
    record Cut(@Nullable PtNDArray upstream, PtNDArray leaf) {
        /** Returns null if no backward pass has come this far. */
        @Nullable
        NDArray gradient() {
            return JniUtils.getGradient(leaf);
        }

        /** Runs the backward pass on from here. Branches of the graph may meet again upstream, so it is kept. */
        void backward(@Nullable NDArray gradient) {
            if (gradient != null && upstream != null) {
                JniUtils.backward(upstream, (PtNDArray) gradient, true, false);
            }
        }
    }

    Collector(NDManager manager, StepGradients owner) {
        if (OPEN.get() != null) {
            throw new IllegalStateException("This thread has a gradient collector already. Close that first.");
        }
        this.owner = owner;
        scope = manager.newSubManager();
        OPEN.set(this);
        JniUtils.setGradMode(true);
    }

    static Optional<Collector> ofThisThread() {
        return Optional.ofNullable(OPEN.get());
    }

    /** Tells whether ours or the engine's is open. Gradient mode alone does not: it is on in every new thread. */
    static boolean isAnyOpen() {
        return JniUtils.isGradMode() && (OPEN.get() != null || ENGINES_IS_OPEN.get());
    }

    /** DJL tells that only of a graph's leaves. But what is computed from an array is a leaf only if it needs none. */
    static boolean needsGradient(NDArray array) {
        try (NDArray stacked = array.expandDims(0);
                NDArray none = stacked.get("0:0");
                PtNDArray computed = (PtNDArray) none.mul(1f)) {
            JniUtils.attachGradient(computed, true);
            return !JniUtils.requiresGrad(computed);
        }
    }

    /**
     * Returns a copy that may be changed in place, as a leaf may not. Not {@code mul(1)}: its backward pass reads the 1
     * from Java's memory, which DJL lets the garbage collector free before then.
     */
    static NDArray changeable(NDArray leaf) {
        return leaf.add(0);
    }

    /** Returns the manager of arrays that must last until the backward pass has run. */
    NDManager scope() {
        return scope;
    }

    /** Says what to multiply the next losses by. */
    void weighBy(ToDoubleFunction<NDArray> factorOfLoss) {
        this.factorOfLoss = factorOfLoss;
    }

    Cut cut(NDArray array) {
        // A handle of our own, since the block may close the one that it has.
        NDArray upstream = array.reshape(array.getShape());
        upstream.attach(scope);
        NDArray leaf = upstream.stopGradient();
        leaf.setRequiresGradient(true);
        return new Cut(needsGradient(upstream) ? (PtNDArray) upstream : null, (PtNDArray) leaf);
    }

    /** Adds a piece of the backward pass. It tells whether the pass reached it, and is otherwise kept for the next. */
    void onBackward(BooleanSupplier piece) {
        pieces.add(piece);
    }

    @Override
    public void backward(NDArray target) {
        StepGradients.ofThisThread().forEach(StepGradients::endPass);
        double factor = factorOfLoss.applyAsDouble(target);
        // The loss of no samples is NaN.
        if (factor != 0) {
            DataType type = target.getDataType() == DataType.FLOAT64 ? DataType.FLOAT64 : DataType.FLOAT32;
            NDArray seed =
                    scope.ones(target.getShape(), type, target.getDevice()).muli(factor);
            JniUtils.backward((PtNDArray) target, (PtNDArray) seed, !pieces.isEmpty(), false);
        }
        for (int index = pieces.size() - 1; index >= 0; index--) {
            if (pieces.get(index).getAsBoolean()) {
                pieces.remove(index);
            }
        }
    }

    /** Clears the models that this thread trains. The engine's own collector would clear other ranks' in this JVM. */
    @Override
    public void zeroGradients() {
        owner.zeroAll();
        StepGradients.ofThisThread().forEach(StepGradients::zeroAll);
    }

    @Override
    public void close() {
        JniUtils.setGradMode(wasInGradMode);
        OPEN.remove();
        scope.close();
    }
}
