package io.github.horovod4j.training;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Trains a model as one PyTorch process would, on whole batches and in {@code double}, with none of our arithmetic. */
final class SerialTraining {
    final List<Double> losses = new ArrayList<>();
    private final RandomModel model;
    private final Map<String, Tensor> parameters;
    private final Map<String, State> states = new HashMap<>();

    private static final class State {
        final double[] weights;
        final double[] first = new double[RandomModel.WIDTH];
        final double[] second = new double[RandomModel.WIDTH];
        int updates;

        State(double[] weights) {
            this.weights = weights;
        }
    }

    SerialTraining(RandomModel model) {
        this.model = model;
        parameters = model.newParameters(0);
        model.weights.forEach(weight -> states.put(
                weight.name(), new State(parameters.get(weight.name()).toDoubleArray())));
        InProcessJob.run(1, hvd -> {
            ShardSampler sampler = ShardSampler.shuffled(hvd, model.sampleCount(), model.seed);
            for (int step = 0; step < RandomModel.STEPS; step++) {
                step(
                        step,
                        model.dealStep(sampler).stream()
                                .flatMapToInt(IntStream::of)
                                .toArray());
            }
        });
    }

    double[] weightsOf(String name) {
        return states.get(name).weights;
    }

    private void step(int step, int[] batch) {
        RandomModel.Pass pass = model.backpropagate(parameters, batch);
        losses.add(pass.loss());
        Map<String, double[]> gradients = new TreeMap<>();
        model.weights.stream()
                .filter(weight -> !weight.isFrozenAt(step))
                .forEach(weight ->
                        RandomModel.wholeGradient(weight, pass).ifPresent(sum -> gradients.put(weight.name(), sum)));
        double norm = Math.sqrt(gradients.values().stream()
                .flatMapToDouble(Arrays::stream)
                .map(element -> element * element)
                .sum());
        double clip = Math.min(1, model.maxNorm / norm);
        double rate = model.rule.learningRate() * Math.pow(RandomModel.RATE_DECAY, step);
        gradients.forEach((name, gradient) -> {
            State state = states.get(name);
            state.updates++;
            for (int i = 0; i < gradient.length; i++) {
                state.weights[i] -= rate * direction(state, i, clip * gradient[i]);
            }
            parameters.get(name).copyFrom(Tensor.wrap(state.weights));
        });
    }

    private double direction(State state, int i, double gradient) {
        if (model.rule instanceof Sgd sgd) {
            double decayed = gradient + sgd.weightDecay() * state.weights[i];
            state.first[i] = sgd.momentum() * state.first[i] + decayed;
            return sgd.isNesterov() ? decayed + sgd.momentum() * state.first[i] : state.first[i];
        }
        if (model.rule instanceof Adam adam) {
            state.first[i] = adam.beta1() * state.first[i] + (1 - adam.beta1()) * gradient;
            state.second[i] = adam.beta2() * state.second[i] + (1 - adam.beta2()) * gradient * gradient;
            double mean = state.first[i] / (1 - Math.pow(adam.beta1(), state.updates));
            double meanSquare = state.second[i] / (1 - Math.pow(adam.beta2(), state.updates));
            return mean / (Math.sqrt(meanSquare) + adam.epsilon()) + adam.weightDecay() * state.weights[i];
        }
        state.second[i] += gradient * gradient;
        return gradient / (Math.sqrt(state.second[i]) + ((AdaGrad) model.rule).epsilon());
    }
}
