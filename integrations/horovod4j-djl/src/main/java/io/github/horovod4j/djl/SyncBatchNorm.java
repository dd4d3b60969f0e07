package io.github.horovod4j.djl;

import static java.util.Objects.requireNonNull;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.ParameterList;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.norm.GhostBatchNorm;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * Stands in for a {@link BatchNorm} in a training pass, and normalises by the batch of all ranks, as PyTorch's class of
 * this name does. Each way costs one allreduce of two numbers a channel.
 *
 * <p>It extends {@link GhostBatchNorm} so as to fit a field of the type {@code BatchNorm}, whose constructor is hidden.
 */
final class SyncBatchNorm extends GhostBatchNorm {
    private final Communicator communicator;
    private final String name;
    private final BatchNorm layer;
    private final BooleanSupplier hasSamples;
    private final int axis;
    private final float momentum;
    private final float epsilon;

    /** For each channel, over so many values. The variance is the biased one. */
    private static final class Statistics {
        final double count;
        final double[] mean;
        final double[] variance;

        Statistics(double count, double[] mean, double[] variance) {
            this.count = count;
            this.mean = mean;
            this.variance = variance;
        }
    }

    /** @param hasSamples tells whether this rank's input is real, and does not stand in for an empty share */
    SyncBatchNorm(Communicator communicator, String prefix, BatchNorm layer, BooleanSupplier hasSamples) {
        super(GhostBatchNorm.builder());
        this.communicator = communicator;
        this.layer = layer;
        this.hasSamples = hasSamples;
        name = "batch norm " + prefix;
        axis = (Integer) Fields.read(BatchNorm.class, "axis", layer);
        momentum = (Float) Fields.read(BatchNorm.class, "momentum", layer);
        epsilon = (Float) Fields.read(BatchNorm.class, "epsilon", layer);
    }

    @Override
    public boolean isInitialized() {
        return layer.isInitialized();
    }

    @Override
    public ParameterList getDirectParameters() {
        return layer.getDirectParameters();
    }

    @Override
    protected NDList forwardInternal(
            ParameterStore store, NDList inputs, boolean training, PairList<String, Object> params) {
        Optional<Collector> collector = Collector.ofThisThread();
        if (!training || collector.isEmpty()) {
            return layer.forward(store, inputs, training, params);
        }
        NDArray input = inputs.singletonOrThrow();
        NDArray output = normalise(collector.get(), input);
        output.attach(input.getManager());
        return new NDList(output);
    }

    private NDArray normalise(Collector collector, NDArray input) {
        Statistics statistics = statisticsOf(input, collector.scope());
        updateRunning(statistics, collector.scope());
        NDArray ones = collector.scope().ones(new Shape(statistics.mean.length), wideTypeOf(input));
        // A product, since toType would lose the gradient.
        NDArray slope = ones.mul(parameter("gamma"));
        NDArray shift = ones.mul(parameter("beta"));
        if (!Collector.needsGradient(input)) {
            return affine(collector.scope(), input, statistics, slope, shift);
        }
        Collector.Cut x = collector.cut(input);
        Collector.Cut gamma = collector.cut(slope);
        Collector.Cut beta = collector.cut(shift);
        boolean isReal = hasSamples.getAsBoolean();
        collector.onBackward(() -> backward(x, gamma, beta, statistics, isReal));
        return affine(collector.scope(), x.leaf(), statistics, gamma.leaf(), beta.leaf());
    }

    /** Sums in 64 bits, in which the mean of the squares keeps all that 32 bits know of the variance. */
    private Statistics statisticsOf(NDArray input, NDManager scope) {
        int channels = (int) parameter("gamma").size();
        double[] sums = new double[2 * channels + 1];
        if (hasSamples.getAsBoolean()) {
            Statistics own = ownStatisticsOf(input, channels, scope);
            for (int channel = 0; channel < channels; channel++) {
                sums[channel] = own.count * own.mean[channel];
                sums[channels + channel] = own.count * (own.variance[channel] + own.mean[channel] * own.mean[channel]);
            }
            sums[2 * channels] = own.count;
        }
        communicator.allreduce(name, Tensor.wrap(sums), ReduceOp.SUM);
        double count = sums[2 * channels];
        double[] mean = perChannel(channels, channel -> sums[channel] / count);
        return new Statistics(
                count,
                mean,
                perChannel(
                        channels,
                        channel -> Math.max(0, sums[channels + channel] / count - mean[channel] * mean[channel])));
    }

    /** The engine's own kernel is the quickest way: with no momentum it leaves them as the running statistics. */
    private Statistics ownStatisticsOf(NDArray input, int channels, NDManager scope) {
        long count = input.size() / channels;
        try (NDManager temporaries = scope.newSubManager()) {
            NDArray x = input.stopGradient();
            x.attach(temporaries);
            if (count == 1) {
                return new Statistics(1, doubles(x), new double[channels]);
            }
            NDArray mean = temporaries.zeros(new Shape(channels), wideTypeOf(x));
            NDArray variance = mean.zerosLike();
            NDArray ones = mean.onesLike();
            batchNorm(x, mean, variance, ones, ones, axis, 0, epsilon, true);
            double[] unbiased = doubles(variance);
            return new Statistics(
                    count, doubles(mean), perChannel(channels, channel -> unbiased[channel] * (count - 1) / count));
        }
    }

    /** A single value tells nothing of the variance. */
    private void updateRunning(Statistics statistics, NDManager scope) {
        if (statistics.count > 0) {
            moveTowards(scope, "runningMean", statistics.mean, 1);
        }
        if (statistics.count > 1) {
            moveTowards(scope, "runningVar", statistics.variance, statistics.count / (statistics.count - 1));
        }
    }

    private void moveTowards(NDManager scope, String parameterName, double[] values, double scale) {
        double rate = 1f - momentum;
        try (NDArray running = parameter(parameterName).stopGradient()) {
            running.muli(1 - rate).addi(scope.create(values).muli(rate * scale));
        }
    }

    /**
     * The engine has taken the statistics as constants, which left the sums of dy for beta and of dy x-hat for gamma.
     * Through the statistics, each x also gets -gamma / sigma (mean(dy) + x-hat mean(dy x-hat)).
     */
    private boolean backward(
            Collector.Cut x, Collector.Cut gamma, Collector.Cut beta, Statistics statistics, boolean isReal) {
        int channels = statistics.mean.length;
        double[] sums = new double[2 * channels + 1];
        NDArray gradient = x.gradient();
        if (gradient != null) {
            System.arraycopy(doubles(requireNonNull(gamma.gradient())), 0, sums, 0, channels);
            System.arraycopy(doubles(requireNonNull(beta.gradient())), 0, sums, channels, channels);
            sums[2 * channels] = 1;
        }
        communicator.allreduce(name + " backward", Tensor.wrap(sums), ReduceOp.SUM);
        boolean reached = sums[2 * channels] > 0;
        if (reached && isReal) {
            double[] gammas = doubles(gamma.leaf());
            double[] scale = perChannel(
                    channels,
                    channel -> -gammas[channel] / Math.sqrt(statistics.variance[channel] + epsilon) / statistics.count);
            NDManager scope = x.leaf().getManager();
            NDArray slope = scope.create(perChannel(channels, channel -> scale[channel] * sums[channel]));
            NDArray shift = scope.create(perChannel(channels, channel -> scale[channel] * sums[channels + channel]));
            try (NDArray total = affine(scope, x.leaf().stopGradient(), statistics, slope, shift)) {
                x.backward(gradient == null ? total : total.addi(gradient));
            }
            gamma.backward(gamma.gradient());
            beta.backward(beta.gradient());
        }
        return reached;
    }

    /** Returns x-hat times {@code slope} plus {@code shift}. */
    private NDArray affine(NDManager scope, NDArray x, Statistics statistics, NDArray slope, NDArray shift) {
        NDList perChannel = new NDList(scope.create(statistics.mean), scope.create(statistics.variance), slope, shift);
        perChannel.replaceAll(array -> array.toType(wideTypeOf(x), false));
        return batchNorm(
                        x,
                        perChannel.get(0),
                        perChannel.get(1),
                        perChannel.get(2),
                        perChannel.get(3),
                        axis,
                        momentum,
                        epsilon,
                        false)
                .head();
    }

    private NDArray parameter(String parameterName) {
        return layer.getDirectParameters().get(parameterName).getArray();
    }

    private static DataType wideTypeOf(NDArray array) {
        return array.getDataType() == DataType.FLOAT64 ? DataType.FLOAT64 : DataType.FLOAT32;
    }

    private static double[] doubles(NDArray array) {
        try (NDArray wide = array.toType(DataType.FLOAT64, true)) {
            return wide.toDoubleArray();
        }
    }

    private static double[] perChannel(int channels, IntToDoubleFunction value) {
        return IntStream.range(0, channels).mapToDouble(value).toArray();
    }
}
