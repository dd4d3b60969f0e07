package io.github.horovod4j.djl.example;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.checkpoint.Safetensors;
import io.github.horovod4j.djl.DistributedSampler;
import io.github.horovod4j.djl.DistributedTrainer;
import io.github.horovod4j.training.Gradients;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;

/** Fine-tunes the transformer that round_trip.py exports, and saves its weights for Python. */
public final class FineTune {
    private static final int BYTES = 256;
    private static final int LENGTH = 32;
    private static final int BATCH = 15;
    private static final int EPOCHS = 2;

    /** Takes the folder of transformer.pt, and a text file. */
    public static void main(String[] args) throws Exception {
        System.setProperty("ai.djl.offline", "true"); // no telemetry and no downloads
        Path folder = Path.of(args[0]);
        try (Horovod hvd = Horovod.init();
                Model model = Model.newInstance("transformer", DistributedTrainer.localDevice(hvd))) {
            model.load(folder, "transformer", Map.of("trainParam", "true"));
            Dataset data = read(hvd, model.getNDManager(), Path.of(args[1]));
            TrainingConfig config = new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
                    .optOptimizer(Optimizer.adamW()
                            .optLearningRateTracker(Tracker.fixed(1e-3f))
                            .optEpsilon(1e-12f)
                            .optWeightDecays(0.1f)
                            .build());
            try (DistributedTrainer trainer = new DistributedTrainer(hvd, model, config)) {
                for (int epoch = 0; epoch < EPOCHS; epoch++) {
                    for (Batch batch : trainer.iterateDataset(data)) {
                        backward(trainer, batch);
                        trainer.step(gradients -> Gradients.clipNorm(gradients, 0.5));
                        batch.close();
                    }
                }
                if (hvd.rank() == 0) {
                    trainer.withWeights(weights -> Safetensors.write(folder.resolve("tuned.safetensors"), weights));
                }
            }
        }
    }

    /** DJL's cross-entropy takes a row for each prediction. */
    private static void backward(Trainer trainer, Batch batch) {
        try (GradientCollector collector = trainer.newGradientCollector()) {
            NDArray logits = trainer.forward(batch.getData()).head().reshape(-1, BYTES);
            NDArray labels = batch.getLabels().head().flatten();
            collector.backward(trainer.getLoss().evaluate(new NDList(labels), new NDList(logits)));
        }
    }

    /** Cuts a text into samples, in which each byte's label is the next. */
    private static Dataset read(Horovod hvd, NDManager manager, Path file) throws IOException {
        byte[] text = Files.readAllBytes(file);
        int count = text.length / (LENGTH + 1);
        long[] tokens = IntStream.range(0, count * (LENGTH + 1))
                .mapToLong(at -> Byte.toUnsignedLong(text[at]))
                .toArray();
        NDArray samples = manager.create(tokens, new Shape(count, LENGTH + 1));
        return new ArrayDataset.Builder()
                .setData(samples.get(":, :-1"))
                .optLabels(samples.get(":, 1:"))
                .setSampling(DistributedSampler.inOrder(hvd, count, BATCH))
                .build();
    }
}
