package io.github.horovod4j.tensorflow;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.GradientOptions;
import io.github.horovod4j.training.GradientReducer;
import io.github.horovod4j.training.Replicas;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.tensorflow.Operand;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.framework.optimizers.Optimizer.GradAndVar;

/**
 * Takes the place of {@code optimizer.minimize(loss)}, so that ranks train one model together.
 *
 * <pre>{@code
 * DistributedMinimizer minimizer = new DistributedMinimizer(hvd, session, new Adam(graph), loss);
 * minimizer.step(session.runner().feed(images, x).feed(labels, y)).close();
 * }</pre>
 *
 * <p>Every rank makes it and takes every step. Variables pair up by their names in the graph. Not thread-safe.
 */
public final class DistributedMinimizer {
    private final Communicator communicator;
    private final Session session;
    private final Update update;

    private final Variables variables;
    private final GradientReducer reducer;
    private final Map<List<String>, Variables> averaged = new HashMap<>();

    /** A new worker is alone in setting up, so an elastic job leaves the first broadcast to its state. */
    private boolean owesBroadcast;

    /** Trains all the graph's variables by the average of the ranks' gradients. */
    public DistributedMinimizer(Communicator communicator, Session session, Optimizer optimizer, Operand<?> loss) {
        this(communicator, session, optimizer, optimizer.computeGradients(loss), GradientOptions.defaults());
    }

    /**
     * Trains the given variables. This adds the optimizer's operations to the session's graph, runs the initializers
     * that have not run, and overwrites all variables, the optimizer's too, with rank 0's. In an elastic job that
     * is left to the first step, and done only if {@link #withState} has not been used.
     *
     * @throws OperationFailedException on every rank if their variables differ, naming the first that does
     * @throws IllegalArgumentException if a variable is given twice, or is of a type that cannot be sent
     */
    public DistributedMinimizer(
            Communicator communicator,
            Session session,
            Optimizer optimizer,
            List<GradAndVar<?>> trained,
            GradientOptions options) {
        this.communicator = requireNonNull(communicator, "communicator");
        this.session = session;
        update = new Update(session, optimizer, trained);
        variables = Variables.all(session);
        session.initialize();
        AtomicReference<GradientReducer> made = new AtomicReference<>();
        owesBroadcast = communicator instanceof Horovod hvd && hvd.isElastic();
        variables.edit(values -> {
            if (!owesBroadcast) {
                Replicas.broadcast(communicator, values, 0);
            }
            Map<String, Tensor> weights = new LinkedHashMap<>(values);
            weights.keySet().removeIf(name -> !update.trains(name));
            made.set(new GradientReducer(communicator, weights, options));
        });
        reducer = requireNonNull(made.get());
    }

    /**
     * Runs a new runner that has this rank's batch fed, combines the ranks' gradients, and applies them.
     *
     * @return what the runner fetched before the update, followed by the combined gradients. Close it.
     */
    public Result step(Session.Runner runner) {
        return step(runner, combined -> {});
    }

    /**
     * Takes a step, and lets {@code adjust} read or change the combined gradients before they are applied, as {@code
     * gradients -> Gradients.clipNorm(gradients, 1)} does. The tensors must not be used once it has returned.
     */
    public Result step(Session.Runner runner, Consumer<Map<String, Tensor>> adjust) {
        if (owesBroadcast) {
            withState(state -> Replicas.broadcast(communicator, state, 0));
        }
        return update.run(runner, local -> {
            reducer.reduce(local).forEach((name, combined) -> {
                Tensor fed = requireNonNull(local.get(name));
                if (!combined.equals(fed)) {
                    throw new IllegalArgumentException(
                            "Every step updates the variables, so withPassesPerStep cannot be used.");
                }
            });
            adjust.accept(local);
        });
    }

    /**
     * Replaces variables with their averages over the ranks. It is for those that each rank updates from its own
     * batches, such as the moving statistics of batch normalisation. Call it before evaluating or saving.
     */
    public void average(List<? extends Operand<?>> statistics) {
        List<String> names =
                statistics.stream().map(variable -> variable.op().name()).toList();
        if (!names.isEmpty()) {
            averaged.computeIfAbsent(names, first -> new Variables(session, names))
                    .edit(values -> Replicas.average(communicator, values));
        }
    }

    /**
     * Lends {@code action} all that ranks hold alike, to read or to overwrite: {@code variables/NAME} for each variable
     * of the model and the optimizer, and {@code compression/...}. The tensors are in TensorFlow's memory, and must not
     * be used once {@code action} has returned.
     *
     * <p>It calls no other rank, though {@code action} may:
     *
     * <pre>{@code
     * minimizer.withState(state -> Replicas.broadcast(hvd, state, 0));
     * }</pre>
     */
    public void withState(Consumer<Map<String, Tensor>> action) {
        owesBroadcast = false;
        variables.edit(values -> {
            Map<String, Tensor> state = new LinkedHashMap<>();
            values.forEach((name, value) -> state.put("variables/" + name, value));
            reducer.sharedState().forEach((name, value) -> state.put("compression/" + name, value));
            action.accept(Collections.unmodifiableMap(state));
        });
    }
}
