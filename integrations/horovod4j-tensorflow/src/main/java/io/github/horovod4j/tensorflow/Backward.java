package io.github.horovod4j.tensorflow;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.tensorflow.Graph;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operand;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.framework.optimizers.Optimizer.GradAndVar;
import org.tensorflow.op.Ops;
import org.tensorflow.types.family.TType;

/** The gradients of the trained variables, as a run fetches them. */
final class Backward {
    private final Map<String, GradAndVar<?>> trained = new LinkedHashMap<>();

    /** A value that is fetched as it is may share its memory with a constant, a variable or another value. */
    private final List<Output<?>> copies = new ArrayList<>();

    private final List<Output<?>> zeros = new ArrayList<>();

    Backward(Graph graph, List<GradAndVar<?>> pairs) {
        for (GradAndVar<?> pair : pairs) {
            String name = pair.getVariable().op().name();
            if (Variables.isResource(Operations.of(pair.getVariable()))) {
                throw new IllegalArgumentException("\"" + name + "\" is a resource variable, which TensorFlow Java's "
                        + "optimizers cannot train. Make it with tf.variable.");
            }
            // That is how TensorFlow says that there is no gradient.
            if (!pair.getGradient().isClosed() && trained.put(name, pair) != null) {
                throw new IllegalArgumentException("\"" + name + "\" has two gradients. Give their sum.");
            }
        }
        if (trained.isEmpty()) {
            throw new IllegalArgumentException("There is no variable to train that has a gradient. Make them with "
                    + "tf.variable: TensorFlow Java's optimizers cannot train resource variables.");
        }
        Ops tf = Operations.scopeIn(graph);
        for (GradAndVar<?> pair : trained.values()) {
            copies.add(tf.deepCopy(pair.getGradient()).asOutput());
            zeros.add(tf.deepCopy(tf.zerosLike(pair.getVariable())).asOutput());
        }
    }

    /** Does as {@link Optimizer#computeGradients}, which fails if the loss does not depend on every variable. */
    static List<GradAndVar<?>> gradientsOf(Operand<?> loss, Optimizer optimizer) {
        if (hasGradientsOfItsOwn(optimizer)) {
            return optimizer.computeGradients(loss);
        }
        Graph graph = Operations.of(loss).env();
        Set<GraphOperation> read =
                Operations.readBy(Operations.of(loss), each -> !each.type().equals("StopGradient"));
        Output<?>[] variables = Variables.in(graph).stream()
                .filter(variable -> read.contains(variable) && !Variables.isResource(variable))
                .map(variable -> variable.output(0))
                .filter(variable ->
                        Views.typeOf(variable.op().name(), variable.dataType()).isFloatingPoint())
                .toArray(Output<?>[]::new);
        if (variables.length == 0) {
            return List.of();
        }
        Output<?>[] gradients = graph.addGradients(loss.asOutput(), variables);
        return IntStream.range(0, variables.length)
                .<GradAndVar<?>>mapToObj(index -> pair(gradients[index], variables[index]))
                .toList();
    }

    private static boolean hasGradientsOfItsOwn(Optimizer optimizer) {
        return Stream.of(optimizer.getClass().getMethods())
                .anyMatch(method ->
                        method.getName().equals("computeGradients") && method.getDeclaringClass() != Optimizer.class);
    }

    /** A missing gradient has no type that could be checked. */
    @SuppressWarnings("unchecked")
    static <T extends TType> GradAndVar<T> pair(Output<?> gradient, Output<T> variable) {
        return new GradAndVar<>((Output<T>) gradient, variable);
    }

    Set<String> names() {
        return trained.keySet();
    }

    List<Output<?>> variables() {
        return trained.values().stream().<Output<?>>map(GradAndVar::getVariable).toList();
    }

    List<GraphOperation> operations() {
        return copies.stream().map(Operations::of).toList();
    }

    /** Adds the last fetches of a run. Without samples they are zeros, since some gradients fail on an empty batch. */
    void fetch(Session.Runner runner, boolean hasSamples) {
        (hasSamples ? copies : zeros).forEach(runner::fetch);
    }

    /** Returns the gradients at the end of a result. */
    Map<String, org.tensorflow.Tensor> in(Result result) {
        Map<String, org.tensorflow.Tensor> gradients = new LinkedHashMap<>();
        int first = result.size() - trained.size();
        names().forEach(name -> gradients.put(name, result.get(first + gradients.size())));
        return gradients;
    }
}
