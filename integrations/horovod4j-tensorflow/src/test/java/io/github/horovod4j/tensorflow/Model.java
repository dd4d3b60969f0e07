package io.github.horovod4j.tensorflow;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import org.tensorflow.Graph;
import org.tensorflow.Operand;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.framework.optimizers.GradientDescent;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.op.Op;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.op.core.Variable;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.family.TType;

/** A graph and its session, with a column of inputs {@code x}, for tests to build on. */
final class Model implements AutoCloseable {
    final Graph graph = new Graph();
    final Ops tf = Ops.create(graph);
    final Session session = new Session(graph);
    final Operand<TFloat32> x = tf.withName("x").placeholder(TFloat32.class, Placeholder.shape(Shape.of(-1, 1)));
    private final List<org.tensorflow.Tensor> fed = new ArrayList<>();

    /** Gives each rank a model of its own. */
    static void onRanks(int size, BiConsumer<Horovod, Model> test) {
        InProcessJob.run(size, hvd -> {
            try (Model model = new Model()) {
                test.accept(hvd, model);
            }
        });
    }

    Variable<TFloat32> variable(String name, float... values) {
        return tf.withName(name).variable(tf.withInitScope().constant(values));
    }

    <T extends TType> Variable<T> variable(String name, Class<T> type, float... values) {
        Ops init = tf.withInitScope();
        return tf.withName(name).variable(init.dtypes.cast(init.constant(values), type));
    }

    Operand<TFloat32> wide(Operand<?> value) {
        return tf.dtypes.cast(value, TFloat32.class);
    }

    /** Takes a matrix. */
    Operand<TFloat32> mean(Operand<TFloat32> terms) {
        return tf.math.mean(terms, tf.array(0, 1));
    }

    /** Returns a loss whose gradient is the mean of x, so that descent at a rate of 1 subtracts that. */
    Operand<TFloat32> linearLoss(Operand<?> weight) {
        return mean(tf.math.mul(x, wide(weight)));
    }

    /** Moves a variable halfway to the mean of x. */
    Op track(Operand<TFloat32> movingMean) {
        return tf.assignSub(movingMean, tf.math.mul(tf.math.sub(movingMean, mean(x)), tf.constant(0.5f)));
    }

    DistributedMinimizer descend(Horovod hvd, Operand<?> loss) {
        return new DistributedMinimizer(hvd, session, new GradientDescent(graph, 1), loss);
    }

    Session.Runner feed(float... samples) {
        return session.runner().feed(x, tensor(Shape.of(samples.length, 1), samples));
    }

    /** Returns a tensor that lasts as long as the model. */
    TFloat32 tensor(Shape shape, float... values) {
        TFloat32 tensor = TFloat32.tensorOf(shape);
        fed.add(tensor);
        Views.of("fed", tensor.asRawTensor()).copyFrom(Tensor.wrap(values, shape.asArray()));
        return tensor;
    }

    float[] read(Operand<?> value) {
        try (Result result = session.runner().fetch(value).run()) {
            return floats(result.get(0));
        }
    }

    static float[] floats(org.tensorflow.Tensor tensor) {
        return Views.of("fetched", tensor.asRawTensor()).toFloatArray();
    }

    static Map<String, Tensor> stateOf(DistributedMinimizer minimizer) {
        Map<String, Tensor> copy = new TreeMap<>();
        minimizer.withState(state -> state.forEach((name, tensor) -> copy.put(
                name, Tensor.allocate(tensor.dataType(), tensor.shape()).copyFrom(tensor))));
        return copy;
    }

    static void load(DistributedMinimizer minimizer, Map<String, Tensor> saved) {
        minimizer.withState(state -> state.forEach((name, tensor) -> tensor.copyFrom(saved.get(name))));
    }

    @Override
    public void close() {
        fed.forEach(org.tensorflow.Tensor::close);
        session.close();
        graph.close();
    }
}
