package io.github.horovod4j.training;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;

/** Each channel's mean and variance over all ranks' batches, for batch normalisation across ranks. Immutable. */
public final class BatchStatistics {
    private final long count;
    private final double[] mean;
    private final double[] variance;

    private BatchStatistics(long count, double[] mean, double[] variance) {
        this.count = count;
        this.mean = mean;
        this.variance = variance;
    }

    /**
     * Measures the ranks' batches as one. They may differ in size, or be empty. This takes two small allreduces, since
     * deviations from the common mean keep the digits that a sum of squares would lose.
     *
     * @param name pairs the call across ranks, such as the layer's name
     * @param channelAxis the dimension that counts channels: 1 for NCHW, and the last for NHWC
     * @throws OperationFailedException on every rank, if their numbers of channels differ
     */
    public static BatchStatistics of(Communicator communicator, String name, Tensor batch, int channelAxis) {
        long[] shape = batch.shape();
        if (channelAxis < 0 || channelAxis >= shape.length) {
            throw new IllegalArgumentException(batch + " has no axis " + channelAxis + ".");
        }
        int channels = Math.toIntExact(shape[channelAxis]);
        long run = Arrays.stream(shape, channelAxis + 1, shape.length).reduce(1, Math::multiplyExact);

        double[] sums = Arrays.copyOf(sumPowers(batch, run, new double[channels], false), channels + 1);
        sums[channels] = channels == 0 ? 0 : (double) batch.elementCount() / channels;
        communicator.allreduce(name, Tensor.wrap(sums), ReduceOp.SUM);
        double count = sums[channels];
        double[] mean = Arrays.stream(sums, 0, channels).map(sum -> sum / count).toArray();

        double[] squares = sumPowers(batch, run, mean, true);
        communicator.allreduce(name, Tensor.wrap(squares), ReduceOp.SUM);
        return new BatchStatistics(
                (long) count,
                mean,
                Arrays.stream(squares).map(sum -> sum / count).toArray());
    }

    /** Sums each channel's deviations from its centre, or their squares. A channel's elements lie in runs. */
    private static double[] sumPowers(Tensor batch, long run, double[] centres, boolean squared) {
        double[] sums = new double[centres.length];
        int channel = 0;
        for (long start = 0; start < batch.elementCount(); start += run) {
            double sum = 0;
            for (long index = start; index < start + run; index++) {
                double deviation = batch.getDouble(index) - centres[channel];
                sum += squared ? deviation * deviation : deviation;
            }
            sums[channel] += sum;
            channel = channel + 1 == centres.length ? 0 : channel + 1;
        }
        return sums;
    }

    /** Returns how many values each channel has, on all ranks together. */
    public long count() {
        return count;
    }

    /** Returns each channel's mean, which is NaN if there are no values. */
    public double[] mean() {
        return mean.clone();
    }

    /** Returns each channel's mean squared deviation, divided by the count and not by one less. */
    public double[] variance() {
        return variance.clone();
    }
}
