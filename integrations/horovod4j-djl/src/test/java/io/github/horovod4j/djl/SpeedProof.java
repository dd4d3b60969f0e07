package io.github.horovod4j.djl;

import ai.djl.Model;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Blocks;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.loss.Loss;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.ProcessJob;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Times a convolutional network on one process and on two, for scripts/integration. Exits with 1 if two are slow. */
public final class SpeedProof {
    private static final int BATCH = 128;
    private static final int STEPS = 3;
    private static final int ROUNDS = 15;
    private static final int WARM_UP_ROUNDS = 100;
    private static final double LEAST_SPEED_UP = 1.7;

    public static void main(String[] args) throws Exception {
        List<String> options = List.of("-Dai.djl.pytorch.num_threads=1", "-Dai.djl.pytorch.num_interop_threads=1");
        List<String> command = Child.java(options, System.getProperty("java.class.path"), Rank.class);
        int exitCode;
        try (ProcessJob job = new ProcessJob(2, Map.of("OMP_NUM_THREADS", "1"), command)) {
            exitCode = job.rank(0).awaitExit();
            System.out.print(job.output());
        }
        System.exit(exitCode);
    }

    /** Three ways take turns: rank 0 alone, both ranks together, and both apart, which is the most that two can do. */
    static final class Rank {
        public static void main(String[] args) {
            Offline.ensure();
            double speedUp;
            try (Horovod hvd = Horovod.init()) {
                speedUp = measure(hvd, false);
                measure(hvd, true);
                if (hvd.rank() != 0) {
                    return;
                }
            }
            System.out.println("without batch norm, two ranks should have a speed-up of at least " + LEAST_SPEED_UP);
            System.exit(speedUp >= LEAST_SPEED_UP ? 0 : 1);
        }
    }

    /** Returns the speed-up of two ranks, on rank 0. */
    private static double measure(Horovod hvd, boolean normalises) {
        double[][] millis = new double[3][ROUNDS];
        try (Model own = network(normalises);
                Model shared = network(normalises);
                Trainer plain = own.newTrainer(config());
                Trainer distributed = new DistributedTrainer(hvd, shared, config())) {
            // Tiny batches bring the JIT to where it is for all but the start of a real run.
            for (int round = 0; round < WARM_UP_ROUNDS; round++) {
                millisPerStep(hvd, plain, 1);
                millisPerStep(hvd, distributed, 1);
            }
            for (int round = 0; round < ROUNDS; round++) {
                millis[0][round] = millisPerStep(hvd, plain, hvd.rank() == 0 ? BATCH : 0);
                millis[1][round] = millisPerStep(hvd, distributed, BATCH / 2);
                millis[2][round] = millisPerStep(hvd, plain, BATCH / 2);
            }
        }
        if (hvd.rank() != 0) {
            return Double.NaN;
        }
        System.out.println(normalises ? "With batch norm" : "Without batch norm");
        report("one process", millis[0], millis[0]);
        double speedUp = report("two ranks", millis[0], millis[1]);
        report("two halves apart", millis[0], millis[2]);
        return speedUp;
    }

    private static double report(String way, double[] aloneMillis, double[] millis) {
        double[] speedUps = IntStream.range(0, ROUNDS)
                .mapToDouble(round -> aloneMillis[round] / millis[round])
                .sorted()
                .toArray();
        System.out.printf(
                "%s: %.0f ms a step, speed-up %.2f (%.2f to %.2f)%n",
                way,
                Arrays.stream(millis).sorted().toArray()[ROUNDS / 2],
                speedUps[ROUNDS / 2],
                speedUps[0],
                speedUps[ROUNDS - 1]);
        return speedUps[ROUNDS / 2];
    }

    private static double millisPerStep(Horovod hvd, Trainer trainer, int batch) {
        hvd.barrier();
        long startNanos = System.nanoTime();
        for (int step = 0; batch > 0 && step < STEPS; step++) {
            try (NDManager scope = trainer.getManager().newSubManager()) {
                NDList images = new NDList(scope.randomUniform(0, 1, new Shape(batch, 1, 28, 28)));
                NDList labels = new NDList(scope.randomInteger(0, 10, new Shape(batch), DataType.INT32));
                try (GradientCollector collector = trainer.newGradientCollector()) {
                    collector.backward(trainer.getLoss().evaluate(labels, trainer.forward(images)));
                }
                trainer.step();
            }
        }
        hvd.barrier();
        return (System.nanoTime() - startNanos) / 1e6 / STEPS;
    }

    private static TrainingConfig config() {
        return new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss());
    }

    private static Model network(boolean normalises) {
        SequentialBlock block = new SequentialBlock();
        for (int layer = 0; layer < 6; layer++) {
            int stride = layer < 2 ? 2 : 1;
            block.add(Conv2d.builder()
                    .setFilters(layer == 0 ? 64 : 128)
                    .setKernelShape(new Shape(3, 3))
                    .optStride(new Shape(stride, stride))
                    .optPadding(new Shape(1, 1))
                    .build());
            if (normalises) {
                block.add(BatchNorm.builder().build());
            }
            block.add(Activation::relu);
        }
        return Rig.model(block.add(Blocks.batchFlattenBlock()).add(Rig.linear(10)));
    }
}
