package io.github.horovod4j.djl;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.Batch;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Small models and a hand-written loop, for ranks that are threads of this JVM. */
final class Rig {
    static final Shape INPUT = new Shape(1, 3);

    /** The engine allows a JVM one collector at a time. */
    private static final Object COLLECTOR = new Object();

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
        synchronized (COLLECTOR) {
            try (NDManager scope = trainer.getManager().newSubManager();
                    GradientCollector collector = trainer.newGradientCollector()) {
                NDArray samples = scope.create(
                                new Random(step).doubles(36, -2, 2).toArray(), new Shape(12, 3))
                        .toType(trainer.getModel().getDataType(), false)
                        .split(parts)
                        .get(part);
                NDList predictions = trainer.forward(new NDList(samples));
                collector.backward(trainer.getLoss().evaluate(new NDList(samples.square()), predictions));
            }
        }
    }

    static void backward(Trainer trainer, Batch batch) {
        synchronized (COLLECTOR) {
            EasyTrain.trainBatch(trainer, batch);
        }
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
                .forEach(named -> all.addAll(List.of(named.getValue().getArray().toArray())));
        return all.stream().mapToDouble(Number::doubleValue).toArray();
    }
}
