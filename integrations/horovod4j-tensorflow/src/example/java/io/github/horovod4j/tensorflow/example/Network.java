package io.github.horovod4j.tensorflow.example;

import io.github.horovod4j.examples.data.Images;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.tensorflow.Graph;
import org.tensorflow.Operand;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.StdArrays;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.op.random.TruncatedNormal;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TInt32;

/** A graph with two hidden layers that sorts images into classes. It knows nothing of ranks. */
public final class Network implements AutoCloseable {
    private final Ops tf;
    private final List<Operand<TFloat32>> flatWeights = new ArrayList<>();
    private final Placeholder<TFloat32> pixels;
    private final Placeholder<TInt32> labels;
    private final Operand<TFloat32> loss;
    private final Operand<TFloat32> accuracy;
    private final Operand<TFloat32> weights;
    private final List<Tensor> fed = new ArrayList<>();

    public Network(Graph graph, int pixelsPerImage) {
        tf = Ops.create(graph);
        pixels = tf.placeholder(TFloat32.class, Placeholder.shape(Shape.of(-1, pixelsPerImage)));
        labels = tf.placeholder(TInt32.class, Placeholder.shape(Shape.of(-1)));
        Operand<TFloat32> first = tf.nn.relu(layer("first", pixels, pixelsPerImage, 256));
        Operand<TFloat32> second = tf.nn.relu(layer("second", first, 256, 128));
        Operand<TFloat32> logits = layer("output", second, 128, Images.CLASS_COUNT);
        Operand<TFloat32> wanted = tf.oneHot(labels, tf.constant(Images.CLASS_COUNT), tf.constant(1f), tf.constant(0f));
        loss = tf.math.mean(tf.nn.softmaxCrossEntropyWithLogits(logits, wanted).loss(), tf.constant(0));
        Operand<TInt32> guesses = tf.math.argMax(logits, tf.constant(1), TInt32.class);
        accuracy = tf.math.mean(tf.dtypes.cast(tf.math.equal(guesses, labels), TFloat32.class), tf.constant(0));
        weights = tf.concat(flatWeights, tf.constant(0));
    }

    private Operand<TFloat32> layer(String name, Operand<TFloat32> input, int inputs, int outputs) {
        Ops init = tf.withInitScope();
        Operand<TFloat32> normal = init.random.truncatedNormal(
                init.array(inputs, outputs), TFloat32.class, TruncatedNormal.seed((long) outputs));
        Operand<TFloat32> weight = tf.withName(name + "_weight")
                .variable(init.math.mul(normal, init.constant((float) Math.sqrt(2.0 / inputs))));
        Operand<TFloat32> bias = tf.withName(name + "_bias").variable(init.zeros(init.array(outputs), TFloat32.class));
        flatWeights.add(tf.reshape(weight, tf.array(-1)));
        flatWeights.add(bias);
        return tf.math.add(tf.linalg.matMul(input, weight), bias);
    }

    /** Returns the mean loss of the images that are fed. */
    public Operand<TFloat32> loss() {
        return loss;
    }

    /** Returns a runner that has some images fed. It must have run before the next call. */
    public Session.Runner feed(Session session, Images images, int[] batch) {
        close();
        int width = images.pixelsPerImage();
        float[] image = new float[width];
        float[] all = new float[batch.length * width];
        for (int row = 0; row < batch.length; row++) {
            images.copyPixels(batch[row], image);
            System.arraycopy(image, 0, all, row * width, width);
        }
        fed.add(TFloat32.tensorOf(Shape.of(batch.length, width), DataBuffers.of(all, true, false)));
        fed.add(TInt32.vectorOf(IntStream.of(batch).map(images::label).toArray()));
        return session.runner().feed(pixels, fed.get(0)).feed(labels, fed.get(1));
    }

    public float accuracy(Session session, Images images) {
        int[] all = IntStream.range(0, images.count()).toArray();
        try (Result result = feed(session, images, all).fetch(accuracy).run()) {
            return ((TFloat32) result.get(0)).getFloat();
        }
    }

    public float[] weights(Session session) {
        try (Result result = session.runner().fetch(weights).run()) {
            return StdArrays.array1dCopyOf((TFloat32) result.get(0));
        }
    }

    /** Frees the last batch. */
    @Override
    public void close() {
        fed.forEach(Tensor::close);
        fed.clear();
    }
}
