package io.github.horovod4j.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Sampler;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Small models and a hand-written loop, for ranks that are threads of this JVM. */
final class Rig {
    static final Shape INPUT = new Shape(1, 3);

    private Rig() {}

    static Linear linear(int units) {
        return Linear.builder().setUnits(units).build();
    }

    static Block network(int hiddenUnits) {
        return new SequentialBlock()
                .add(linear(hiddenUnits))
                .add(Activation::tanh)
                .add(linear(3));
    }

    static Model model(Block block) {
        Model model = Model.newInstance("test");
        model.setBlock(block);
        return model;
    }

    /** The seed decides the first weights. */
    static DefaultTrainingConfig config(Optimizer optimizer, long seed) {
        Random random = new Random(seed);
        return new DefaultTrainingConfig(Loss.l2Loss())
                .optOptimizer(optimizer)
                .optInitializer(
                        (manager, shape, type) -> manager.create(
                                        random.doubles(shape.size(), -1, 1).toArray(), shape)
                                .toType(type, false),
                        Parameter.Type.WEIGHT);
    }

    /** Adds the gradient of one part of a step's twelve samples, whose label is their square. */
    static void backward(Trainer trainer, int step, int part, int parts) {
        try (NDManager scope = trainer.getManager().newSubManager()) {
            backward(
                    trainer,
                    samples(scope, step)
                            .toType(trainer.getModel().getDataType(), false)
                            .split(parts)
                            .get(part));
        }
    }

    static NDArray samples(NDManager scope, int step) {
        return scope.create(new Random(step).doubles(36, -2, 2).toArray(), new Shape(12, 3));
    }

    /** Returns some rows of a step's twelve samples. */
    static NDArray rows(Trainer trainer, int step, int from, int to) {
        return samples(trainer.getManager(), step)
                .toType(trainer.getModel().getDataType(), false)
                .get("{}:{}", from, to);
    }

    static void backward(Trainer trainer, NDArray samples) {
        try (GradientCollector collector = trainer.newGradientCollector()) {
            collector.backward(loss(trainer, samples));
        }
    }

    static NDArray loss(Trainer trainer, NDArray samples) {
        return trainer.getLoss().evaluate(new NDList(samples.square()), trainer.forward(new NDList(samples)));
    }

    /** Returns samples whose label is their square. */
    static ArrayDataset dataset(Model model, int sampleCount, Sampler sampler) {
        NDArray samples = model.getNDManager()
                .create(new Random(sampleCount).doubles(3L * sampleCount, -2, 2).toArray(), new Shape(sampleCount, 3))
                .toType(model.getDataType(), false);
        return new ArrayDataset.Builder()
                .setData(samples)
                .optLabels(samples.square())
                .setSampling(sampler)
                .build();
    }

    static Optimizer sgd(float momentum) {
        return Optimizer.sgd()
                .setLearningRateTracker(Tracker.fixed(0.1f))
                .optMomentum(momentum)
                .build();
    }

    static Path resource(String name) throws URISyntaxException {
        return Path.of(Rig.class.getResource(name).toURI());
    }

    /** Loads a module of src/test/python/make_modules.py. */
    static Model script(String name) throws Exception {
        Model model = Model.newInstance(name);
        model.load(resource(name + ".pt"), name, Map.of("trainParam", "true"));
        return model;
    }

    /** Returns a copy of a trainer's state. */
    static Map<String, double[]> stateOf(DistributedTrainer trainer) {
        Map<String, double[]> copy = new LinkedHashMap<>();
        trainer.withState(state -> state.forEach((name, tensor) -> copy.put(name, tensor.toDoubleArray())));
        return copy;
    }

    static void assertAlikeAndNear(List<double[]> ranks, double[] expected, double tolerance) {
        assertThat(ranks).allSatisfy(weights -> assertThat(weights).containsExactly(ranks.get(0)));
        assertThat(ranks.get(0)).containsExactly(expected, within(tolerance));
    }

    static void train(Trainer trainer, int fromStep, int toStep, int part, int parts) {
        for (int step = fromStep; step < toStep; step++) {
            backward(trainer, step, part, parts);
            trainer.step();
        }
    }

    static double[] weights(Model model) {
        List<Number> all = new ArrayList<>();
        model.getBlock()
                .getParameters()
                .forEach(named -> all.addAll(List.of(named.getValue()
                        .getArray()
                        .toType(DataType.FLOAT64, false)
                        .toArray())));
        return all.stream().mapToDouble(Number::doubleValue).toArray();
    }
}
