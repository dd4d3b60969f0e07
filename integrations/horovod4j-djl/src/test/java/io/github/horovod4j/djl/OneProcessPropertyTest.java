package io.github.horovod4j.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.ParallelBlock;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.evaluator.Coverage;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.L2Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.training.Checkpoints;
import io.github.horovod4j.training.Gradients;
import io.github.horovod4j.training.Replicas;
import io.github.horovod4j.training.Stateful;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random models and programs end on two to five ranks, with a stop and a resume, as they do on one without. */
@ExtendWith(Offline.class)
class OneProcessPropertyTest {
    private static final int EPOCHS = 2;

    /** All that a seed draws. */
    private record Program(
            long seed,
            DataType type,
            int sampleCount,
            int batchSize,
            int passesPerStep,
            boolean isTied,
            boolean normalises,
            boolean usesAdam,
            boolean clips,
            int thawStep) {
        static Program draw(long seed, Random random) {
            DataType type = random.nextInt(3) == 0 ? DataType.FLOAT16 : DataType.FLOAT64;
            int batchSize = random.nextInt(2, 9);
            int sampleCount = random.nextInt(2, 4) * batchSize + random.nextInt(batchSize);
            // One process cannot normalise one sample. Adam and normalising magnify the rounding of 16 bits.
            boolean isWide = type == DataType.FLOAT64;
            return new Program(
                    seed,
                    type,
                    sampleCount,
                    batchSize,
                    random.nextInt(1, 3),
                    random.nextBoolean(),
                    random.nextBoolean() && isWide && sampleCount % batchSize != 1,
                    random.nextBoolean() && isWide,
                    random.nextBoolean(),
                    random.nextInt(4));
        }

        int stepCount() {
            return EPOCHS * ((sampleCount - 1) / batchSize / passesPerStep + 1);
        }
    }

    /** One rank's run of a program. */
    private static final class Run {
        private final Program program;
        private final Horovod hvd;
        private final Block first = Rig.linear(3);
        private final long[] step = {0};

        Run(Program program, Horovod hvd) {
            this.program = program;
            this.hvd = hvd;
        }

        /** The steps take turns at two branches, and never use a third. */
        private Block network() {
            Block middle = Rig.linear(3);
            SequentialBlock network =
                    new SequentialBlock().add(first).add(Activation::tanh).add(middle);
            if (program.normalises) {
                network.add(BatchNorm.builder().build());
            }
            List<Block> branches = List.of(program.isTied ? middle : Rig.linear(3), Rig.linear(3), Rig.linear(3));
            return network.add(Activation::tanh)
                    .add(new ParallelBlock(outputs -> outputs.get((int) step[0] % 2), branches));
        }

        private TrainingConfig config(long seed) {
            Optimizer optimizer = program.usesAdam
                    ? Optimizer.adamW()
                            .optLearningRateTracker(Tracker.cosine()
                                    .setBaseValue(0.05f)
                                    .optFinalValue(0.01f)
                                    .setMaxUpdates(9)
                                    .build())
                            .optEpsilon(1e-4f)
                            .build()
                    : Optimizer.sgd()
                            .setLearningRateTracker(Tracker.fixed(0.05f))
                            .optMomentum(0.5f)
                            .optWeightDecays(0.1f)
                            .build();
            DefaultTrainingConfig config = new DefaultTrainingConfig(new WideL2Loss())
                    .optOptimizer(optimizer)
                    .addTrainingListeners(new EvaluatorTrainingListener());
            config.getInitializers().addAll(Rig.config(optimizer, seed).getInitializers());
            // A 16-bit prediction that is rounded the other way would change a count.
            return program.type == DataType.FLOAT64 ? config.addEvaluator(new Coverage()) : config;
        }

        /** Returns the weights and the last epoch's figures, or nothing if it has saved and stopped. */
        double[] upTo(int lastStep, Path directory) throws Exception {
            try (Model model = Rig.model(network());
                    CheckpointFolder folder = CheckpointFolder.open(directory)) {
                model.setDataType(program.type);
                try (DistributedTrainer trainer =
                        new DistributedTrainer(hvd, model, config(program.seed + hvd.rank()))) {
                    trainer.initialize(Rig.INPUT);
                    first.freezeParameters(true);
                    DistributedSampler sampler =
                            DistributedSampler.shuffled(hvd, program.sampleCount, program.batchSize, hvd.rank());
                    Map<String, Stateful> parts = Map.of("sampler", sampler);
                    trainer.withState(
                            state -> step[0] = Checkpoints.resume(hvd, folder, Checkpoints.stateOf(state, parts))
                                    .orElse(0));
                    if (!train(trainer, sampler, lastStep)) {
                        if (hvd.rank() == 0) {
                            trainer.withState(state -> folder.save(step[0], Checkpoints.stateOf(state, parts)));
                        }
                        return new double[0];
                    }
                    trainer.withState(state -> Replicas.check(hvd, state));
                    DoubleStream figures = new TreeMap<>(
                                    trainer.getTrainingResult().getEvaluations())
                            .values().stream().mapToDouble(Float::doubleValue);
                    return DoubleStream.concat(DoubleStream.of(Rig.weights(model)), figures)
                            .toArray();
                }
            }
        }

        private boolean train(DistributedTrainer trainer, DistributedSampler sampler, int lastStep) throws Exception {
            Dataset data = Rig.dataset(trainer.getModel(), program.sampleCount, sampler);
            Dataset validation =
                    Rig.dataset(trainer.getModel(), 7, DistributedSampler.inOrder(hvd, 7, program.batchSize));
            while (sampler.epoch() < EPOCHS) {
                int epoch = sampler.epoch();
                int passes = 0;
                for (Batch batch : trainer.iterateDataset(data)) {
                    EasyTrain.trainBatch(trainer, batch);
                    batch.close();
                    if (++passes % program.passesPerStep != 0 && sampler.epoch() == epoch) {
                        continue;
                    }
                    trainer.step(gradients -> Gradients.clipNorm(gradients, program.clips ? 0.3 : 1e9));
                    if (++step[0] == program.thawStep) {
                        first.freezeParameters(false);
                    }
                    if (step[0] == lastStep) {
                        return false;
                    }
                }
                EasyTrain.evaluateDataset(trainer, validation);
                trainer.notifyListeners(listener -> listener.onEpoch(trainer));
            }
            return true;
        }
    }

    /** DJL's listener reads a loss only as 32 bits, and toType would lose its gradient. */
    private static final class WideL2Loss extends L2Loss {
        @Override
        public NDArray evaluate(NDList labels, NDList predictions) {
            return labels.head().getManager().zeros(new Shape()).addi(super.evaluate(labels, predictions));
        }
    }

    static LongStream seeds() {
        return LongStream.range(0, Long.getLong("seeds", 40));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void manyRanksEndAsOne(long seed, @TempDir Path directory) {
        Random random = new Random(new SplittableRandom(seed).nextLong());
        Program program = Program.draw(seed, random);
        int stop = random.nextInt(1, program.stepCount() + 1);
        Path stopped = directory.resolve("stopped");

        double[] expected = InProcessJob.call(1, hvd -> new Run(program, hvd).upTo(-1, directory.resolve("alone")))
                .get(0);
        assertThat(InProcessJob.call(random.nextInt(2, 6), hvd -> new Run(program, hvd).upTo(stop, stopped).length))
                .containsOnly(0);
        List<double[]> ranks = InProcessJob.call(random.nextInt(2, 6), hvd -> new Run(program, hvd).upTo(-1, stopped));

        assertThat(DoubleStream.of(expected)).hasSizeGreaterThan(50).allMatch(Double::isFinite);
        assertThat(ranks).allSatisfy(own -> assertThat(own).containsExactly(ranks.get(0)));
        assertThat(ranks.get(0))
                .as("%s, stopped at %d", program, stop)
                .containsExactly(expected, within(program.type == DataType.FLOAT64 ? 2e-6 : 5e-3));
    }
}
