package io.github.horovod4j.tensorflow;

import static java.util.Objects.requireNonNull;
import static org.tensorflow.proto.DataType.DT_FLOAT;

import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.Session;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.framework.optimizers.Optimizer.GradAndVar;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.NoOp;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.family.TType;

/**
 * An optimizer's step, from gradients that are fed.
 *
 * <p>Adam and others advance their counters with no order to the updates that read them. One process hardly notices
 * that race, but ranks settle it differently and drift apart. So here the counters advance in a run of their own, last.
 */
final class Update {
    private final Session session;
    private final Masters masters;
    private final Map<String, Output<?>> fed = new LinkedHashMap<>();
    private final List<Operation> updates = new ArrayList<>();
    private final GraphOperation whole;

    /** By their run. AdaGradDA advances one counter twice, and in a single run one of the two could be lost. */
    private final SortedMap<Integer, List<Operation>> counters = new TreeMap<>();

    Update(Session session, Optimizer optimizer, List<Output<?>> variables) {
        this.session = session;
        Ops tf = Operations.scopeIn(session.graph());
        masters = new Masters(tf);
        List<GradAndVar<? extends TType>> pairs = new ArrayList<>();
        for (Output<?> variable : variables) {
            Output<?> weights = masters.weightsOf(variable);
            Output<?> gradient = tf.placeholder(weights.type(), Placeholder.shape(weights.shape()))
                    .asOutput();
            fed.put(variable.op().name(), gradient);
            pairs.add(Backward.pair(gradient, weights));
        }
        whole = (GraphOperation) optimizer
                .applyGradients(pairs, optimizer.getOptimizerName() + "-distributed")
                .op();

        Set<GraphOperation> afterGradients = session.graph().subgraphFrom(new HashSet<>(fed.values()));
        Map<String, Integer> writesByVariable = new HashMap<>();
        for (GraphOperation part : whole.type().equals(NoOp.OP_NAME) ? whole.controlInputs() : Set.of(whole)) {
            if (afterGradients.contains(part)) {
                updates.add(part);
            } else {
                String variable =
                        part.numInputs() == 0 ? part.name() : part.input(0).op().name();
                counters.computeIfAbsent(writesByVariable.merge(variable, 1, Integer::sum), run -> new ArrayList<>())
                        .add(part);
            }
        }
    }

    /** Returns the numbers that the optimizer has put in the graph as constants, such as its learning rate. */
    List<Float> constants() {
        Set<GraphOperation> needed = Operations.neededFor(session.graph(), List.of(whole));
        Set<Float> values = new LinkedHashSet<>();
        for (GraphOperation operation : Operations.inOrder(session.graph(), needed::contains)) {
            if (operation.type().equals("Const")) {
                try (org.tensorflow.Tensor value = operation.attributes().getAttrTensor("value")) {
                    if (value.dataType() == DT_FLOAT && value.shape().isScalar()) {
                        values.add(
                                Views.of(operation.name(), value.asRawTensor()).toFloatArray()[0]);
                    }
                }
            }
        }
        return List.copyOf(values);
    }

    /**
     * Applies the combined gradients, and leaves them in the tensors that were fetched. Usually they are there already,
     * and those are fed. A 16-bit one cannot hold them.
     *
     * @param views those of the fetched tensors
     */
    void apply(Map<String, Tensor> combined, Map<String, Tensor> views, Map<String, org.tensorflow.Tensor> fetched) {
        List<org.tensorflow.Tensor> widened = new ArrayList<>();
        try {
            Session.Runner runner = session.runner();
            fetched.forEach((name, tensor) -> {
                Tensor gradient = requireNonNull(combined.get(name));
                Output<?> input = requireNonNull(fed.get(name));
                Tensor view = requireNonNull(views.get(name));
                if (!view.equals(gradient)) {
                    view.copyFrom(gradient);
                }
                if (view.dataType() == gradient.dataType()) {
                    runner.feed(input, tensor);
                } else {
                    TFloat32 wide = TFloat32.tensorOf(tensor.shape());
                    widened.add(wide);
                    Views.of(name, wide.asRawTensor()).copyFrom(gradient);
                    runner.feed(input, wide);
                }
            });
            run(session.runner(), masters.following());
            run(runner, updates);
            run(session.runner(), masters.rounding());
            counters.values().forEach(targets -> run(session.runner(), targets));
        } finally {
            widened.forEach(org.tensorflow.Tensor::close);
        }
    }

    private static void run(Session.Runner runner, List<Operation> targets) {
        if (!targets.isEmpty()) {
            targets.forEach(runner::addTarget);
            runner.run().close();
        }
    }
}
