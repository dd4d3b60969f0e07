package io.github.horovod4j.djl;

import static java.util.Objects.requireNonNull;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.util.Pair;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.GradientOptions;
import io.github.horovod4j.training.GradientReducer;
import io.github.horovod4j.training.Replicas;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Trainer} whose ranks train one model together. Use it in place of {@code model.newTrainer(config)}, under
 * {@code EasyTrain} or in a loop of your own.
 *
 * <p>All ranks start from rank 0's parameters. Each {@link #step} averages the gradients and the running statistics of
 * batch normalisation, and each end of an epoch the evaluators. So every rank must take every step and end every epoch.
 * Parameters pair up by their names in the block. If the ranks' models differ, all get an {@link
 * OperationFailedException} that names the first parameter that does.
 *
 * <p>A rank trains on its model's device alone, whatever the configuration says. Not thread-safe.
 */
public final class DistributedTrainer extends Trainer {
    private final Communicator communicator;
    private final Optimizer optimizer;
    private final GradientOptions options;
    /** A new worker is alone in setting up, so an elastic job leaves the first broadcast to its state. */
    private final boolean elastic;

    private boolean alwaysCopy;
    private boolean inStep;
    private boolean hasRootsParameters;
    private @Nullable GradientReducer reducer;
    private Set<String> reducedNames = Set.of();

    /** Makes a trainer that averages gradients. */
    public DistributedTrainer(Communicator communicator, Model model, TrainingConfig config) {
        this(communicator, model, config, GradientOptions.defaults());
    }

    /** Makes a trainer among all ranks or a process set. That calls no other rank. */
    public DistributedTrainer(Communicator communicator, Model model, TrainingConfig config, GradientOptions options) {
        super(model, RankConfig.of(requireNonNull(communicator, "communicator"), model, config));
        this.communicator = communicator;
        this.options = requireNonNull(options, "options");
        optimizer = config.getOptimizer();
        elastic = communicator instanceof Horovod hvd && hvd.isElastic();
    }

    /** Returns the device to make or load this rank's model on: a GPU by local rank, or the CPU if there is none. */
    public static Device localDevice(Horovod hvd) {
        return deviceOf(hvd.localRank(), Engine.getInstance().getGpuCount());
    }

    static Device deviceOf(int localRank, int gpuCount) {
        return gpuCount == 0 ? Device.cpu() : Device.gpu(localRank % gpuCount);
    }

    /** Sends arrays through a copy on the host, as if they were on a GPU. */
    void alwaysCopy() {
        alwaysCopy = true;
    }

    /**
     * Initializes the parameters, and overwrites them with rank 0's. Otherwise the first forward pass does so. In an
     * elastic job this calls no other rank, and that pass broadcasts only if {@link #withState} has not been used.
     */
    @Override
    public void initialize(Shape... shapes) {
        super.initialize(shapes);
        if (!elastic) {
            takeRootsParameters();
        }
    }

    @Override
    public NDList forward(NDList input) {
        prepareFor(input);
        return super.forward(input);
    }

    @Override
    public NDList forward(NDList data, NDList labels) {
        prepareFor(data);
        return super.forward(data, labels);
    }

    private void prepareFor(NDList input) {
        inStep = true;
        if (hasRootsParameters) {
            return;
        }
        if (!parameters(parameter -> !parameter.isInitialized()).isEmpty()) {
            super.initialize(input.getShapes());
        }
        takeRootsParameters();
    }

    private void takeRootsParameters() {
        edit(parameters(parameter -> true), tensors -> Replicas.broadcast(communicator, tensors, 0));
        hasRootsParameters = true;
    }

    /** Combines the ranks' gradients, and updates every parameter that is not frozen. */
    @Override
    public void step() {
        step(gradients -> {});
    }

    /**
     * Takes a step, and lets {@code adjust} read or change the combined gradients before they are applied, as {@code
     * gradients -> Gradients.clipNorm(gradients, 1)} does. The tensors must not be used once it has returned. If it
     * throws, which it must then do on all ranks, the gradients are dropped and nothing is updated.
     */
    public void step(Consumer<Map<String, Tensor>> adjust) {
        if (!hasRootsParameters) {
            throw new IllegalStateException("There are no gradients yet. Call forward and backward before step.");
        }
        long startNanos = System.nanoTime();
        Map<String, Parameter> trained = parameters(Parameter::requiresGradient);
        try (HostViews views = new HostViews(getManager(), alwaysCopy)) {
            Map<Parameter, NDArray> gradients = new LinkedHashMap<>();
            trained.forEach((name, parameter) -> {
                NDArray gradient = gradientOf(parameter.getArray(), views);
                gradients.put(parameter, gradient);
                views.add(name, gradient);
            });
            reduceInPlace(views.tensors());
            adjust.accept(views.tensors());
            views.writeBack();
            // Trainer.step would fetch the gradients anew, and so lose the sum of one that this rank did not compute.
            gradients.forEach(
                    (parameter, gradient) -> optimizer.update(parameter.getId(), parameter.getArray(), gradient));
        } catch (RuntimeException e) {
            discardStep(trained.values());
            throw e;
        }
        inStep = false;
        Map<String, Parameter> statistics = parameters(DistributedTrainer::isRunningStatistic);
        if (!statistics.isEmpty()) {
            edit(statistics, tensors -> Replicas.average(communicator, tensors));
        }
        addMetric("step", startNanos);
    }

    /** For a parameter that no backward pass has reached, DJL makes up zeros, and always of 32 bits. */
    private static NDArray gradientOf(NDArray weight, HostViews views) {
        NDArray gradient = views.own(weight.getGradient());
        return (gradient.isSparse() ? gradient.toDense() : gradient).toType(weight.getDataType(), false);
    }

    private void reduceInPlace(Map<String, Tensor> gradients) {
        Map<String, Tensor> combined = reducerOf(gradients).reduce(gradients);
        gradients.forEach((name, gradient) -> {
            Tensor result = requireNonNull(combined.get(name));
            if (!result.equals(gradient)) {
                gradient.copyFrom(result);
            }
        });
    }

    /** Freezing or thawing a parameter calls for a new reducer. */
    private GradientReducer reducerOf(Map<String, Tensor> trained) {
        if (reducer == null || !reducedNames.equals(trained.keySet())) {
            reducer = new GradientReducer(communicator, trained, options);
            reducedNames = Set.copyOf(trained.keySet());
        }
        return reducer;
    }

    private static boolean isRunningStatistic(Parameter parameter) {
        return parameter.getType() == Parameter.Type.RUNNING_MEAN || parameter.getType() == Parameter.Type.RUNNING_VAR;
    }

    /**
     * Lends {@code action} all that ranks hold alike, to read or to overwrite: {@code model/NAME} for each parameter,
     * {@code optimizer/...}, and {@code compression/...}. They exist as soon as the parameters do, under the same names
     * in every JVM. The tensors may be the engine's own memory, and must not be used once {@code action} has returned.
     *
     * <p>Call it between steps. In an elastic job it drops the gradients of a step that was cut short. It calls no
     * other rank, though {@code action} may:
     *
     * <pre>{@code
     * trainer.withState(state -> Replicas.broadcast(hvd, state, 0));
     * }</pre>
     */
    public void withState(Consumer<Map<String, Tensor>> action) {
        Map<String, Parameter> trained = parameters(Parameter::requiresGradient);
        if (elastic) {
            hasRootsParameters = true;
            discardStep(trained.values());
        }
        OptimizerState optimizerState = new OptimizerState(optimizer);
        Tensor updateCounts = optimizerState.updateCounts(trained.values());
        try (HostViews views = new HostViews(getManager(), alwaysCopy)) {
            parameters(parameter -> true)
                    .forEach((name, parameter) -> views.add("model/" + name, parameter.getArray()));
            optimizerState.slots(trained).forEach((name, slot) -> views.add("optimizer/" + name, slot));
            Map<String, Tensor> state = new LinkedHashMap<>(views.tensors());
            state.put("optimizer/updateCounts", updateCounts);
            Map<String, Tensor> weights = new LinkedHashMap<>();
            trained.keySet().forEach(name -> weights.put(name, requireNonNull(state.get("model/" + name))));
            reducerOf(weights).sharedState().forEach((name, tensor) -> state.put("compression/" + name, tensor));
            action.accept(Collections.unmodifiableMap(state));
            views.writeBack();
        }
        optimizerState.setUpdateCounts(trained.values(), updateCounts);
    }

    /** The engine would add the next backward pass to what is left. */
    private void discardStep(Collection<Parameter> trained) {
        if (!inStep) {
            return;
        }
        for (Parameter parameter : trained) {
            try (NDArray gradient = parameter.getArray().getGradient()) {
                // What a failed reduction has left may be NaN, which no arithmetic would clear.
                gradient.set(new NDIndex("..."), 0);
            }
        }
        Optional.ofNullable(reducer).ifPresent(GradientReducer::discardStep);
        inStep = false;
    }

    private void edit(Map<String, Parameter> parameters, Consumer<Map<String, Tensor>> action) {
        try (HostViews views = new HostViews(getManager(), alwaysCopy)) {
            parameters.forEach((name, parameter) -> views.add(name, parameter.getArray()));
            action.accept(views.tensors());
            views.writeBack();
        }
    }

    /** Returns parameters in the block's order. One that several blocks share goes by its first name. */
    private Map<String, Parameter> parameters(Predicate<Parameter> wanted) {
        Map<String, Parameter> byName = new LinkedHashMap<>();
        Set<String> seenIds = new HashSet<>();
        for (Pair<String, Parameter> named : getModel().getBlock().getParameters()) {
            Parameter parameter = named.getValue();
            if (seenIds.add(parameter.getId()) && wanted.test(parameter)) {
                requireOnOwnDevice(named.getKey(), parameter);
                if (byName.put(named.getKey(), parameter) != null) {
                    throw new IllegalArgumentException("Two parameters are named \"" + named.getKey()
                            + "\", so ranks cannot pair them. Rename one.");
                }
            }
        }
        return byName;
    }

    /** DJL would train a private copy of any other, whose gradient nobody could reduce. */
    private void requireOnOwnDevice(String name, Parameter parameter) {
        Device own = getDevices()[0];
        if (parameter.isInitialized() && !parameter.getArray().getDevice().equals(own)) {
            throw new IllegalArgumentException(
                    "\"" + name + "\" is on " + parameter.getArray().getDevice() + ", but its model is on " + own
                            + ". Make both on DistributedTrainer.localDevice(hvd).");
        }
    }
}
