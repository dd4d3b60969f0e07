package io.github.horovod4j.tensorflow;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.tensor.Tensor;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.tensorflow.Operand;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.types.family.TType;

/**
 * Takes named values out of a graph and back in. One run fetches them, Java changes them in TensorFlow's memory, and a
 * second run feeds them to the operations that use them.
 */
final class RoundTrip {
    private record Gates(Operand<?> out, Operand<?> in) {}

    private final Session session;
    private final Map<String, Gates> gates = new LinkedHashMap<>();

    RoundTrip(Session session, Map<String, Operand<?>> values) {
        this.session = session;
        Ops tf = Ops.create(session.graph()).withSubScope("horovod4j");
        values.forEach((name, value) -> {
            // A value that is fetched as it is may share its memory with a constant, a variable or another value.
            Output<?> copy = tf.deepCopy(value).asOutput();
            Views.typeOf(name, copy.dataType());
            gates.put(name, new Gates(copy, tf.placeholder(copy.type(), Placeholder.shape(copy.shape()))));
        });
    }

    /** Returns where the value that has this variable's name comes back in. */
    <T extends TType> Output<T> returning(Output<T> variable) {
        return requireNonNull(gates.get(variable.op().name())).in.asOutput().expect(variable.type());
    }

    /** Makes the trip from the run {@code first} to {@code uses}. The caller closes the first's result. */
    Result make(Session.Runner first, Consumer<Map<String, Tensor>> change, List<Operation> uses) {
        gates.values().forEach(each -> first.fetch(each.out));
        Result fetched = first.run();
        try {
            Session.Runner second = session.runner();
            Map<String, Tensor> views = new LinkedHashMap<>();
            int index = fetched.size() - gates.size();
            for (Map.Entry<String, Gates> named : gates.entrySet()) {
                org.tensorflow.Tensor value = fetched.get(index++);
                views.put(named.getKey(), Views.of(named.getKey(), value.asRawTensor()));
                second.feed(named.getValue().in, value);
            }
            change.accept(Collections.unmodifiableMap(views));
            uses.forEach(second::addTarget);
            second.run().close();
            return fetched;
        } catch (RuntimeException | Error failure) {
            fetched.close();
            throw failure;
        }
    }
}
