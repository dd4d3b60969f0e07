package io.github.horovod4j.djl;

import static io.github.horovod4j.djl.Rig.assertAlikeAndNear;
import static io.github.horovod4j.djl.Rig.sgd;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.nn.ParameterList;
import ai.djl.nn.SequentialBlock;
import ai.djl.training.EasyTrain;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.training.Checkpoints;
import io.github.horovod4j.training.Gradients;
import io.github.horovod4j.training.Replicas;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Modules that were made in Python. */
@ExtendWith(Offline.class)
class TorchScriptTest {
    private static DistributedTrainer start(Horovod hvd, Model model, Optimizer optimizer, boolean copied) {
        DistributedTrainer trainer = new DistributedTrainer(hvd, model, Rig.config(optimizer, 0));
        if (copied) {
            trainer.alwaysCopy();
        }
        trainer.initialize(Rig.INPUT);
        return trainer;
    }

    private static double[] flat(Model model, String... names) {
        ParameterList parameters = model.getBlock().getParameters();
        return Stream.of(names)
                .map(name -> parameters
                        .get(name)
                        .getArray()
                        .toType(DataType.FLOAT64, true)
                        .toDoubleArray())
                .flatMapToDouble(DoubleStream::of)
                .toArray();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTiedWeightIsReducedClippedAndUpdatedOnce(boolean copied) throws Exception {
        String[] distinct = {"encoder.weight", "encoder.bias", "decoder.bias"};
        List<double[]> ranks = InProcessJob.call(2, hvd -> {
            try (Model model = Rig.script("tied");
                    DistributedTrainer trainer = start(hvd, model, sgd(0.9f), copied)) {
                Rig.backward(trainer, 0, hvd.rank(), 2);
                trainer.step(gradients -> {
                    assertThat(gradients).containsOnlyKeys(distinct);
                    Gradients.clipNorm(gradients, 0.01);
                });
                assertThat(Rig.stateOf(trainer).keySet()).noneMatch(name -> name.endsWith("decoder.weight"));
                assertThat(flat(model, "decoder.weight")).containsExactly(flat(model, "encoder.weight"));
                return flat(model, distinct);
            }
        });

        try (Model model = Rig.script("tied");
                Trainer trainer = model.newTrainer(Rig.config(sgd(0), 0))) {
            Rig.backward(trainer, 0, 0, 1);
            ParameterList parameters = model.getBlock().getParameters();
            NDList parts = new NDList();
            Stream.of(distinct)
                    .forEach(name -> parts.add(
                            parameters.get(name).getArray().getGradient().flatten()));
            NDArray gradient = NDArrays.concat(parts).toType(DataType.FLOAT64, false);
            NDArray expected = trainer.getManager()
                    .create(flat(model, distinct))
                    .sub(gradient.div(gradient.norm()).mul(0.001));
            assertAlikeAndNear(ranks, expected.toDoubleArray(), 1e-7);
        }
    }

    @Test
    void freezingATiedWeightUnderItsSecondNameFreezesIt() {
        InProcessJob.run(2, hvd -> {
            try (Model model = Rig.script("tied");
                    DistributedTrainer trainer = start(hvd, model, sgd(0.9f), false)) {
                Rig.train(trainer, 0, 1, hvd.rank(), 2);
                double[] before = flat(model, "encoder.weight");
                model.getBlock().getParameters().get("decoder.weight").freeze(true);
                Rig.train(trainer, 1, 2, hvd.rank(), 2);

                assertThat(flat(model, "encoder.weight")).containsExactly(before);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void buffersAreMeansOverAllSamplesAndConstantsStay(boolean copied) {
        InProcessJob.run(2, hvd -> {
            try (Model model = Rig.script("buffered");
                    DistributedTrainer trainer = start(hvd, model, sgd(0), copied)) {
                Rig.backward(trainer, hvd.rank() == 0 ? Rig.rows(trainer, 0, 0, 9) : Rig.rows(trainer, 0, 9, 12));
                trainer.step();

                trainer.withState(state -> Replicas.check(hvd, state));
                Map<String, double[]> state = Rig.stateOf(trainer);
                double[] halfTheMean = Rig.samples(trainer.getManager(), 0)
                        .mean(new int[] {0})
                        .div(2)
                        .toDoubleArray();
                assertThat(state.get("buffers/level")).containsExactly(halfTheMean, within(1e-6));
                assertThat(state.get("buffers/layers.1.num_batches_tracked")).containsExactly(1);
                assertThat(state.get("buffers/layers.1.running_mean")).doesNotContain(0);
                assertThat(state.get("buffers/positions")).containsExactly(0, 1, 2, 3, 0, 1, 2, 3);
                assertThat(state.get("buffers/phases"))
                        .containsExactly(new double[] {1, 0, Math.cos(1), Math.sin(1)}, within(1e-6));
                assertThat(state.get("buffers/offsets")).containsExactly(-1, -100);
                assertThat(state.get("buffers/mask")).containsExactly(0, Double.NEGATIVE_INFINITY);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {6, 9})
    void aTensorThatIsNoBufferStaysEachRanksOwn(int firstShare) throws Exception {
        List<double[]> ranks = InProcessJob.call(2, hvd -> {
            try (Model model = Rig.script("recurrent");
                    DistributedTrainer trainer = start(hvd, model, sgd(0), false)) {
                int[] bounds = {0, firstShare, 12};
                for (int step = 0; step < 3; step++) {
                    Rig.backward(trainer, Rig.rows(trainer, step, bounds[hvd.rank()], bounds[hvd.rank() + 1]));
                    trainer.step();
                }
                trainer.withState(state -> Replicas.check(hvd, state));
                trainer.withWeights(
                        weights -> assertThat(weights).containsOnlyKeys("layer.weight", "layer.bias", "größe"));
                return Rig.weights(model);
            }
        });

        try (Model model = Rig.script("recurrent");
                Trainer trainer = model.newTrainer(Rig.config(sgd(0), 0))) {
            Rig.train(trainer, 0, 3, 0, 1);
            assertAlikeAndNear(ranks, Rig.weights(model), 1e-6);
        }
    }

    @Test
    void aResumedModulePredictsAsTheSavedOne(@TempDir Path directory) {
        InProcessJob.run(2, hvd -> {
            try (Model trained = Rig.script("buffered");
                    Model fresh = Rig.script("buffered");
                    DistributedTrainer original = start(hvd, trained, sgd(0), false);
                    DistributedTrainer resumed = start(hvd, fresh, sgd(0), false);
                    CheckpointFolder folder = CheckpointFolder.open(directory)) {
                Rig.train(original, 0, 3, hvd.rank(), 2);
                if (hvd.rank() == 0) {
                    original.withState(state -> folder.save(3, state));
                }
                hvd.barrier();
                NDList probe = new NDList(Rig.rows(original, 9, 0, 4));
                float[] expected = original.evaluate(probe).head().toFloatArray();
                assertThat(resumed.evaluate(probe).head().toFloatArray()).isNotEqualTo(expected);

                resumed.withState(state -> Checkpoints.resume(hvd, folder, state));

                assertThat(resumed.evaluate(probe).head().toFloatArray()).containsExactly(expected);
            }
        });
    }

    @Test
    void sharesTooSmallToNormaliseAreNormalisedTogether() {
        IntFunction<List<double[]>> trainOn = size -> InProcessJob.call(size, hvd -> {
            try (Model model = Rig.script("buffered");
                    DistributedTrainer trainer = start(hvd, model, sgd(0), false)) {
                EasyTrain.fit(trainer, 2, Rig.dataset(model, 8, DistributedSampler.inOrder(hvd, 8, 5)), null);
                DoubleStream.Builder all = DoubleStream.builder();
                trainer.withWeights(weights -> weights.values()
                        .forEach(each -> DoubleStream.of(each.toDoubleArray()).forEach(all)));
                return all.build().toArray();
            }
        });

        assertAlikeAndNear(trainOn.apply(4), trainOn.apply(1).get(0), 1e-5);
    }

    @Test
    void theWeightsHaveTheNamesOfPyTorchsStateDict() {
        InProcessJob.run(1, hvd -> {
            try (Model model = Rig.script("buffered");
                    DistributedTrainer trainer = start(hvd, model, sgd(0), false)) {
                trainer.withWeights(weights -> assertThat(weights)
                        .containsOnlyKeys(
                                "layers.0.weight",
                                "layers.0.bias",
                                "layers.1.weight",
                                "layers.1.bias",
                                "layers.1.running_mean",
                                "layers.1.running_var",
                                "layers.1.num_batches_tracked",
                                "level",
                                "positions",
                                "phases",
                                "offsets",
                                "mask"));
            }
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"tied", "buffered"})
    void aFrozenBackboneThatWasLoadedForInferenceFeedsANewHead(String name) {
        InProcessJob.run(2, hvd -> {
            try (Model backbone = Model.newInstance(name)) {
                backbone.load(Rig.resource(name + ".pt"), name);
                double[] before = Rig.weights(backbone);
                Block frozen = backbone.getBlock();
                try (Model model = Rig.model(new SequentialBlock()
                                .add(frozen)
                                .addSingleton(NDArray::duplicate)
                                .add(Rig.linear(3)));
                        DistributedTrainer trainer = start(hvd, model, sgd(0), false)) {
                    double[] all = Rig.weights(model);
                    Rig.train(trainer, 0, 2, hvd.rank(), 2);

                    assertThat(Rig.weights(model)).startsWith(before).isNotEqualTo(all);
                    trainer.withState(state -> Replicas.check(hvd, state));
                }
            }
        });
    }

    /** In bfloat16 a sum of ones stops at 256, and 1 - 1/1024 is 1. */
    @ParameterizedTest
    @CsvSource({"512, 1, false", "1, 512, false", "1, 512, true"})
    void bfloat16PassesAndUpdatesAddUp(int passesPerStep, int stepCount, boolean copied) {
        InProcessJob.run(2, hvd -> {
            Optimizer slow = Optimizer.sgd()
                    .setLearningRateTracker(Tracker.fixed(1f / 1024))
                    .build();
            try (Model model = Rig.script("narrow");
                    DistributedTrainer trainer = start(hvd, model, slow, copied)) {
                NDList ones = new NDList(trainer.getManager().ones(Rig.INPUT));
                for (int pass = 1; pass <= passesPerStep * stepCount; pass++) {
                    try (GradientCollector collector = trainer.newGradientCollector()) {
                        collector.backward(trainer.forward(ones).head().sum());
                    }
                    if (pass % passesPerStep == 0) {
                        trainer.step();
                    }
                }

                assertThat(Rig.weights(model)).containsExactly(0.5, 0.5, 0.5);
                trainer.withState(
                        state -> assertThat(state.get("master/weight")).hasToString("FLOAT32[3]"));
            }
        });
    }
}
