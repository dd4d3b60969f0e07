package io.github.horovod4j.tensorflow;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.tensor.Tensor;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.tensorflow.Graph;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.exceptions.TFFailedPreconditionException;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.op.Op;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.op.core.VarHandleOp;
import org.tensorflow.types.family.TType;

/** A session's variables of either kind, which Java can read and overwrite by name. */
final class Variables {
    /** A value that is fetched as it is would share the variable's memory, hence the copy. */
    private record Access(GraphOperation variable, Output<?> copy, Output<?> fed, Operation assignment) {}

    private final Session session;
    private final Map<String, Access> byName = new LinkedHashMap<>();

    Variables(Session session, List<GraphOperation> variables) {
        this.session = session;
        Ops tf = Operations.scopeIn(session.graph());
        for (GraphOperation variable : variables) {
            Output<TType> value = isResource(variable) ? read(tf, variable) : variable.output(0);
            Views.typeOf(variable.name(), value.dataType());
            Output<TType> fed = tf.placeholder(value.type(), Placeholder.shape(value.shape()))
                    .asOutput();
            Op assignment = isResource(variable) ? tf.assignVariableOp(variable.output(0), fed) : tf.assign(value, fed);
            byName.put(variable.name(), new Access(variable, tf.deepCopy(value).asOutput(), fed, assignment.op()));
        }
    }

    /** Returns all that the graph has now. */
    static List<GraphOperation> in(Graph graph) {
        return Operations.inOrder(
                graph, operation -> operation.type().equals(Optimizer.VARIABLE_V2) || isResource(operation));
    }

    static boolean isResource(GraphOperation operation) {
        return operation.type().equals(VarHandleOp.OP_NAME);
    }

    private static Output<TType> read(Ops tf, GraphOperation handle) {
        return Operations.builderLike(tf.scope(), handle, "ReadVariableOp", UnaryOperator.identity())
                .addInput(handle.output(0))
                .setAttr("dtype", handle.attributes().getAttrType("dtype"))
                .build()
                .output(0);
    }

    Set<String> names() {
        return byName.keySet();
    }

    /** Returns what a variable is called in checkpoints. Those that were written without resource variables resume. */
    String stateNameOf(String name) {
        return isResource(access(name).variable) ? "buffers/" + name : Masters.stateNameOf(name);
    }

    /** Lends {@code action} copies of some variables, in TensorFlow's memory, and then assigns those to them. */
    void edit(Collection<String> names, Consumer<Map<String, Tensor>> action) {
        if (names.isEmpty()) {
            action.accept(Map.of());
            return;
        }
        try (Result copies = fetch(names)) {
            Session.Runner assigning = session.runner();
            Map<String, Tensor> views = new LinkedHashMap<>();
            for (String name : names) {
                org.tensorflow.Tensor copy = copies.get(views.size());
                views.put(name, Views.of(name, copy.asRawTensor()));
                assigning.feed(access(name).fed, copy).addTarget(access(name).assignment);
            }
            action.accept(Collections.unmodifiableMap(views));
            assigning.run().close();
        }
    }

    /** Returns what would give some variables their present values again. */
    Runnable snapshot(Collection<String> names) {
        Map<String, Tensor> kept = new HashMap<>();
        edit(
                names,
                values -> values.forEach((name, value) -> kept.put(
                        name, Tensor.allocate(value.dataType(), value.shape()).copyFrom(value))));
        return () ->
                edit(names, values -> values.forEach((name, value) -> value.copyFrom(requireNonNull(kept.get(name)))));
    }

    private Result fetch(Collection<String> names) {
        Session.Runner fetching = session.runner();
        names.forEach(name -> fetching.fetch(access(name).copy));
        try {
            return fetching.run();
        } catch (TFFailedPreconditionException unset) {
            throw new IllegalStateException(
                    "A variable has no value. Give each an initializer, or assign it on every rank before making the "
                            + "minimizer. TensorFlow says: " + unset.getMessage(),
                    unset);
        }
    }

    private Access access(String name) {
        return requireNonNull(byName.get(name));
    }
}
