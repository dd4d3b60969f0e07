package io.github.horovod4j.training;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A small model with its data and its recipe, all drawn from a seed. It knows nothing of ranks. */
final class RandomModel {
    static final int WIDTH = 3;
    static final int STEPS = 10;
    static final double RATE_DECAY = 0.9;

    /** It is frozen from one step up to another. Several names make it tied. */
    record Weight(List<String> names, DataType type, int frozenFrom, int frozenUntil) {
        String name() {
            return names.get(0);
        }

        boolean isFrozenAt(int step) {
            return step >= frozenFrom && step < frozenUntil;
        }
    }

    /** It has an input for each name that it uses. */
    private record Sample(Map<String, double[]> inputs, double target, int tokens) {}

    /** Means over the tokens. There is a gradient only under the names that were used. */
    record Pass(int tokens, double loss, Map<String, double[]> gradients) {}

    final long seed;
    final List<Weight> weights = new ArrayList<>();
    final UpdateRule rule;
    final int passSize;
    final int passesPerStep;
    final double maxNorm;
    private final List<Sample> samples = new ArrayList<>();

    RandomModel(long seed) {
        this.seed = seed;
        Random random = new Random(seed * 0x9e37_79b9L);
        DataType narrow = pick(random, DataType.FLOAT32, DataType.FLOAT32, DataType.FLOAT16, DataType.BFLOAT16);
        Map<String, Double> chancesOfUse = new TreeMap<>();
        for (int left = random.nextInt(2, 6); left > 0; left--) {
            List<String> names = List.of("w" + left, "w" + left + " tied", "w" + left + " tied again")
                    .subList(0, pick(random, 1, 1, 1, 2, 3));
            names.forEach(name -> chancesOfUse.put(name, pick(random, 1.0, 1.0, 0.5, 0.1, 0.0)));
            DataType type = pick(random, narrow, narrow, DataType.FLOAT32, DataType.FLOAT64);
            weights.add(new Weight(names, type, random.nextInt(-STEPS / 2, STEPS), random.nextInt(-STEPS, STEPS)));
        }
        for (int left = random.nextInt(1, 30); left > 0; left--) {
            Map<String, double[]> inputs = new TreeMap<>();
            chancesOfUse.forEach((name, chance) -> {
                if (random.nextDouble() < chance) {
                    inputs.put(name, random.doubles(WIDTH, -1, 1).toArray());
                }
            });
            samples.add(new Sample(inputs, random.nextDouble(-1, 1), pick(random, 0, 1, 1, 1, 2, 7)));
        }
        rule = drawRule(random);
        passSize = random.nextInt(1, 9);
        passesPerStep = pick(random, 1, 1, 2, 3);
        maxNorm = pick(random, Double.MAX_VALUE, 0.3);
    }

    /** The epsilons are large, or the rules would blow a gradient that is only rounding error up to a full step. */
    private static UpdateRule drawRule(Random random) {
        double rate = pick(random, 0.1, 0.1, 0.001);
        double decay = pick(random, 0.0, 0.2);
        return pick(
                random,
                Sgd.of(rate).withWeightDecay(decay),
                Sgd.of(rate)
                        .withMomentum(0.6)
                        .withNesterov(random.nextBoolean())
                        .withWeightDecay(decay),
                Adam.of(rate).withEpsilon(0.1).withWeightDecay(decay),
                AdaGrad.of(rate).withEpsilon(0.1));
    }

    @SafeVarargs
    static <T> T pick(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    int sampleCount() {
        return samples.size();
    }

    /** Makes a tensor under each name. They differ with {@code variant}. */
    Map<String, Tensor> newParameters(int variant) {
        Map<String, Tensor> parameters = new LinkedHashMap<>();
        for (Weight weight : weights) {
            Tensor tensor = Tensor.allocate(weight.type, WIDTH)
                    .copyFrom(Models.gaussian(100 * seed + 10L * variant + weights.indexOf(weight), WIDTH));
            weight.names.forEach(name -> parameters.put(name, tensor.reshape(WIDTH)));
        }
        return parameters;
    }

    /** Takes the next samples for each of a step's passes. An epoch's last step may have fewer. */
    List<int[]> dealStep(ShardSampler sampler) {
        if (sampler.remaining() == 0) {
            sampler.nextEpoch();
        }
        List<int[]> shares = new ArrayList<>();
        while (shares.size() < passesPerStep && sampler.remaining() > 0) {
            shares.add(sampler.nextShare(passSize));
        }
        return shares;
    }

    /** The model predicts the sum of {@code tanh(weights . inputs)}, and its loss is half the squared error. */
    Pass backpropagate(Map<String, Tensor> parameters, int[] batch) {
        List<Sample> counted = IntStream.of(batch)
                .mapToObj(samples::get)
                .filter(sample -> sample.tokens > 0)
                .toList();
        int tokens = counted.stream().mapToInt(Sample::tokens).sum();
        double loss = 0;
        Map<String, double[]> gradients = new TreeMap<>();
        for (Sample sample : counted) {
            Map<String, Double> outputs = new TreeMap<>();
            sample.inputs.forEach((name, input) -> outputs.put(name, Math.tanh(dot(parameters.get(name), input))));
            double error = outputs.values().stream().reduce(-sample.target, Double::sum);
            loss += sample.tokens * error * error / 2;
            outputs.forEach((name, output) -> {
                double slope = sample.tokens * error * (1 - output * output) / tokens;
                double[] gradient = gradients.computeIfAbsent(name, first -> new double[WIDTH]);
                Arrays.setAll(gradient, i -> gradient[i] + slope * sample.inputs.get(name)[i]);
            });
        }
        return new Pass(tokens, loss / tokens, gradients);
    }

    private static double dot(Tensor weights, double[] input) {
        return IntStream.range(0, WIDTH)
                .mapToDouble(i -> weights.getDouble(i) * input[i])
                .sum();
    }

    /** Returns the sum of a weight's gradients under all its names, unless it was not used. */
    static Optional<double[]> wholeGradient(Weight weight, Pass pass) {
        return weight.names.stream()
                .filter(pass.gradients::containsKey)
                .map(pass.gradients::get)
                .reduce((a, b) ->
                        IntStream.range(0, WIDTH).mapToDouble(i -> a[i] + b[i]).toArray());
    }
}
