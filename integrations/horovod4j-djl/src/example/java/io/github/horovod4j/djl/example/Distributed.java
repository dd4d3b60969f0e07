package io.github.horovod4j.djl.example;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Sampler;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.djl.DistributedSampler;
import io.github.horovod4j.djl.DistributedTrainer;
import io.github.horovod4j.examples.data.IdxFolder;
import io.github.horovod4j.examples.data.Images;
import java.nio.file.Path;
import java.util.stream.IntStream;

/** Trains a network on Fashion-MNIST, on as many ranks as were started. */
public final class Distributed {
    private static final int EPOCHS = 5;
    private static final int BATCH = 128;

    /** Takes the folder of the four IDX files, by default Debian's. */
    public static void main(String[] args) throws Exception {
        var data = IdxFolder.read(Path.of(args.length > 0 ? args[0] : "/usr/share/datasets/fashion-mnist"));
        train(data.training(), data.test(), EPOCHS);
    }

    /** Prints the accuracy, and returns the weights. */
    public static float[] train(Images training, Images test, int epochs) throws Exception {
        System.setProperty("ai.djl.offline", "true"); // no telemetry and no downloads
        Engine.getInstance().setRandomSeed(1);
        try (Horovod hvd = Horovod.init();
                Model model = Model.newInstance("mlp", DistributedTrainer.localDevice(hvd))) {
            model.setBlock(new SequentialBlock()
                    .add(Linear.builder().setUnits(256).build())
                    .add(Activation::relu)
                    .add(Linear.builder().setUnits(128).build())
                    .add(Activation::relu)
                    .add(Linear.builder().setUnits(Images.CLASS_COUNT).build()));
            TrainingConfig config = new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
                    .optOptimizer(Optimizer.adam().build())
                    .addEvaluator(new Accuracy())
                    .addTrainingListeners(new EvaluatorTrainingListener());
            Sampler trainingOrder = DistributedSampler.inOrder(hvd, training.count(), BATCH);
            Sampler testOrder = DistributedSampler.inOrder(hvd, test.count(), BATCH);
            try (Trainer trainer = new DistributedTrainer(hvd, model, config)) {
                trainer.initialize(new Shape(1, training.pixelsPerImage()));
                EasyTrain.fit(trainer, epochs, load(model, training, trainingOrder), load(model, test, testOrder));
                System.out.println(
                        "test accuracy: " + trainer.getTrainingResult().getValidateEvaluation("Accuracy"));
            }
            NDList weights = new NDList();
            model.getBlock()
                    .getParameters()
                    .forEach(named -> weights.add(named.getValue().getArray().flatten()));
            return NDArrays.concat(weights).toFloatArray();
        }
    }

    private static ArrayDataset load(Model model, Images images, Sampler order) {
        float[][] pixels = new float[images.count()][images.pixelsPerImage()];
        IntStream.range(0, images.count()).forEach(image -> images.copyPixels(image, pixels[image]));
        int[] labels = IntStream.range(0, images.count()).map(images::label).toArray();
        return new ArrayDataset.Builder()
                .setData(model.getNDManager().create(pixels))
                .optLabels(model.getNDManager().create(labels))
                .setSampling(order)
                .build();
    }
}
