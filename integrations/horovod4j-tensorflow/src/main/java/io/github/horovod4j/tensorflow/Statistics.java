package io.github.horovod4j.tensorflow;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.tensorflow.Graph;
import org.tensorflow.GraphOperation;
import org.tensorflow.Session;

/**
 * Finds the variables that ranks change on their own, such as moving statistics. Frozen weights that nothing writes to
 * so cost nothing.
 */
final class Statistics {
    private final Graph graph;
    private final List<GraphOperation> variables;
    private final Set<String> trained;

    /** What the runs so far write to, by their fetches and targets. */
    private final Map<Set<GraphOperation>, Set<GraphOperation>> writtenByRun = new HashMap<>();

    /** @param variables the model's, without the optimizer's */
    Statistics(Graph graph, List<GraphOperation> variables, Set<String> trained) {
        this.graph = graph;
        this.variables = variables;
        this.trained = trained;
    }

    /** Returns the names of all that could be found, in the same order on every rank. */
    List<String> candidates() {
        return variables.stream().map(GraphOperation::name).sorted().toList();
    }

    /** Returns those that this run may write to, and the untrained ones that any other run may. */
    Set<String> changingWith(Session.Runner runner) {
        Set<GraphOperation> written = writtenByRun.computeIfAbsent(Runners.ends(runner), ends -> {
            Set<GraphOperation> running = Operations.neededFor(graph, ends);
            return variables.stream()
                    .filter(variable -> hasWriter(variable, running::contains))
                    .collect(Collectors.toSet());
        });
        return variables.stream()
                .filter(variable -> written.contains(variable)
                        || (!trained.contains(variable.name()) && hasWriter(variable, this::isTheProgramsOwn)))
                .map(GraphOperation::name)
                .collect(Collectors.toSet());
    }

    private static boolean hasWriter(GraphOperation variable, Predicate<GraphOperation> among) {
        return variable.consumers().stream().filter(among).anyMatch(each -> Operations.mayWrite(each, variable));
    }

    /** An optimizer's updates wait for the gradients, which a minimizer feeds. */
    private boolean isTheProgramsOwn(GraphOperation operation) {
        return !graph.isInitializer(operation)
                && Stream.concat(Stream.of(operation), operation.controlInputs().stream())
                        .noneMatch(each -> each.name().startsWith(Operations.SCOPE));
    }
}
