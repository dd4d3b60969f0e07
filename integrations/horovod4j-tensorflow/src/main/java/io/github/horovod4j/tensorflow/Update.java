package io.github.horovod4j.tensorflow;

import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operand;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.framework.optimizers.Optimizer.GradAndVar;
import org.tensorflow.op.core.NoOp;
import org.tensorflow.types.family.TType;

/**
 * An optimizer's step, cut open where the gradients pass.
 *
 * <p>Adam and others advance their counters with no order to the updates that read them. One process hardly notices
 * that race, but ranks settle it differently and drift apart. So here the counters advance in a run of their own, last.
 */
final class Update {
    private final Session session;
    private final Map<String, Operand<?>> gradients = new LinkedHashMap<>();
    private final RoundTrip trip;
    private final List<Operation> updates = new ArrayList<>();

    /** By their run. AdaGradDA advances one counter twice, and in a single run one of the two could be lost. */
    private final SortedMap<Integer, List<Operation>> counters = new TreeMap<>();

    Update(Session session, Optimizer optimizer, List<GradAndVar<?>> trained) {
        this.session = session;
        if (trained.isEmpty()) {
            throw new IllegalArgumentException("There is no variable to train. Make them with tf.variable.");
        }
        for (GradAndVar<?> pair : trained) {
            String name = pair.getVariable().op().name();
            if (gradients.put(name, pair.getGradient()) != null) {
                throw new IllegalArgumentException("\"" + name + "\" has two gradients. Give their sum.");
            }
        }
        trip = new RoundTrip(session, gradients);
        List<GradAndVar<? extends TType>> fed = new ArrayList<>();
        trained.forEach(pair -> fed.add(fedGradientOf(pair.getVariable())));
        GraphOperation whole = (GraphOperation) optimizer
                .applyGradients(fed, optimizer.getOptimizerName() + "-distributed")
                .op();

        Set<GraphOperation> afterGradients = session.graph()
                .subgraphFrom(
                        fed.stream().<Operand<?>>map(GradAndVar::getGradient).collect(Collectors.toSet()));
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

    private <T extends TType> GradAndVar<T> fedGradientOf(Output<T> variable) {
        return new GradAndVar<>(trip.returning(variable), variable);
    }

    boolean trains(String variable) {
        return gradients.containsKey(variable);
    }

    /** Computes the gradients with {@code runner}, lets {@code change} overwrite them, and applies them. */
    Result run(Session.Runner runner, Consumer<Map<String, Tensor>> change) {
        Result result = trip.make(runner, change, updates);
        for (List<Operation> run : counters.values()) {
            Session.Runner last = session.runner();
            run.forEach(last::addTarget);
            last.run().close();
        }
        return result;
    }
}
