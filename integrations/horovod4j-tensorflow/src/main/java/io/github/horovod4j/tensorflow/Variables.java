package io.github.horovod4j.tensorflow;

import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.tensorflow.Operand;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.Session;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.op.Ops;
import org.tensorflow.types.family.TType;

/** Some of a session's variables, which Java can read and overwrite by name. */
final class Variables {
    private final Session session;
    private final RoundTrip trip;
    private final List<Operation> assignments;

    Variables(Session session, List<String> names) {
        this.session = session;
        Map<String, Operand<?>> byName = new LinkedHashMap<>();
        names.forEach(name -> byName.put(name, session.graph().outputOrThrow(name)));
        trip = new RoundTrip(session, byName);
        Ops tf = Ops.create(session.graph()).withSubScope("horovod4j");
        assignments = byName.values().stream()
                .map(variable -> assign(tf, variable.asOutput()))
                .toList();
    }

    /** Takes all that the graph has now, of the kind that the optimizers train. */
    static Variables all(Session session) {
        List<String> names = new ArrayList<>();
        session.graph().operations().forEachRemaining(operation -> {
            if (operation.type().equals(Optimizer.VARIABLE_V2)) {
                names.add(operation.name());
            }
        });
        return new Variables(session, names);
    }

    private <T extends TType> Operation assign(Ops tf, Output<T> variable) {
        return tf.assign(variable, trip.returning(variable)).op();
    }

    void edit(Consumer<Map<String, Tensor>> action) {
        trip.make(session.runner(), action, assignments).close();
    }
}
