package io.github.horovod4j.tensorflow.example;

import io.github.horovod4j.examples.data.IdxFolder;
import io.github.horovod4j.examples.data.Images;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.tensorflow.Graph;
import org.tensorflow.Session;
import org.tensorflow.framework.optimizers.Momentum;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.op.Op;

/** Trains a network on Fashion-MNIST, in one process. */
public final class Single {
    private static final int EPOCHS = 5;
    private static final int BATCH = 128;

    /** Takes the folder of the four IDX files, by default Debian's. */
    public static void main(String[] args) throws Exception {
        var data = IdxFolder.read(Path.of(args.length > 0 ? args[0] : "/usr/share/datasets/fashion-mnist"));
        train(data.training(), data.test(), EPOCHS);
    }

    /** Prints the accuracy, and returns the weights. */
    public static float[] train(Images training, Images test, int epochs) {
        int count = training.count();
        try (Graph graph = new Graph();
                Network network = new Network(graph, training.pixelsPerImage());
                Session session = new Session(graph)) {
            Optimizer optimizer = new Momentum(graph, 0.02f, 0.9f);
            Op minimize = optimizer.minimize(network.loss());
            for (int epoch = 0; epoch < epochs; epoch++) {
                for (int done = 0; done < count; done += BATCH) {
                    int end = Math.min(done + BATCH, count);
                    int[] batch = IntStream.range(done, end).toArray();
                    Session.Runner runner = network.feed(session, training, batch);
                    runner.addTarget(minimize).run().close();
                }
            }
            System.out.println("test accuracy: " + network.accuracy(session, test));
            return network.weights(session);
        }
    }
}
