package io.github.horovod4j.tensorflow;

import static java.util.Objects.requireNonNullElse;

import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.tensorflow.GraphOperation;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.ndarray.Shape;

/** Reads and changes what a runner is to do. TensorFlow Java has no methods for that, so this reaches its fields. */
final class Runners {
    private Runners() {}

    /** Returns the shape of each tensor that is fed. */
    static Map<Output<?>, Shape> fedShapes(Session.Runner runner) {
        List<Output<?>> inputs = field(runner, "inputs");
        List<org.tensorflow.Tensor> tensors = field(runner, "inputTensors");
        Map<Output<?>, Shape> shapes = new LinkedHashMap<>();
        for (int index = 0; index < inputs.size(); index++) {
            shapes.put(inputs.get(index), tensors.get(index).shape());
        }
        return shapes;
    }

    /** Returns the operations that are fetched or are targets. */
    static Set<GraphOperation> ends(Session.Runner runner) {
        List<GraphOperation> targets = field(runner, "targets");
        List<Output<?>> outputs = field(runner, "outputs");
        Set<GraphOperation> ends = new HashSet<>(targets);
        outputs.forEach(output -> ends.add(Operations.of(output)));
        return ends;
    }

    static void dropTargets(Session.Runner runner) {
        List<GraphOperation> targets = field(runner, "targets");
        targets.clear();
    }

    /** Has the runner feed, fetch and run other operations. Its results keep their names. */
    static void replace(Session.Runner runner, UnaryOperator<GraphOperation> replacement) {
        List<GraphOperation> targets = field(runner, "targets");
        targets.replaceAll(replacement);
        for (String name : List.of("inputs", "outputs")) {
            List<Output<?>> outputs = field(runner, name);
            outputs.replaceAll(
                    output -> replacement.apply(Operations.of(output)).output(output.index()));
        }
    }

    /** Closes a result's last tensors, and takes them out of it. */
    static void dropLast(Result result, int count) {
        List<org.tensorflow.Tensor> list = field(result, "list");
        Map<String, org.tensorflow.Tensor> byName = field(result, "map");
        List<String> names = List.copyOf(byName.keySet());
        names.subList(names.size() - count, names.size()).forEach(byName::remove);
        List<org.tensorflow.Tensor> last = list.subList(list.size() - count, list.size());
        last.forEach(org.tensorflow.Tensor::close);
        last.clear();
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    private static <T> T field(Object owner, String name) {
        try {
            Field field = owner.getClass().getDeclaredField(name);
            field.setAccessible(true);
            return (T) field.get(owner);
        } catch (InaccessibleObjectException closed) {
            throw new IllegalStateException(
                    "TensorFlow's module does not let the minimizer see the batch that is fed. Start Java with "
                            + "--add-opens " + owner.getClass().getModule().getName() + "/org.tensorflow="
                            + requireNonNullElse(Runners.class.getModule().getName(), "ALL-UNNAMED") + ".",
                    closed);
        } catch (ReflectiveOperationException missing) {
            throw new IllegalStateException(
                    "In this version of TensorFlow Java, " + owner.getClass().getName() + " has no field \"" + name
                            + "\". Use version 1.1.",
                    missing);
        }
    }
}
