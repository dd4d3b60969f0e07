package io.github.horovod4j.internal.training;

import io.github.horovod4j.internal.kernel.Vectors;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Sends a gradient's largest elements as pairs of index and bits, and keeps the rest for later steps. Ranks choose
 * different elements, so the pairs are gathered, and every rank adds them up in rank order.
 */
public final class TopK implements Compressor {
    /** A magnitude's exponent and first three bits of fraction pick its bin. */
    private static final int BIN_SHIFT = 20;

    private final float[] residual;
    private final Tensor residualTensor;
    private final int[] pairs;

    public TopK(ParameterSpec parameter, double fraction) {
        residual = parameter.newFloats();
        residualTensor = Tensor.wrap(residual, parameter.shape().toArray());
        pairs = new int[Math.multiplyExact(2, (int) Math.ceil(fraction * residual.length))];
    }

    @Override
    public Tensor encode(Tensor gradient) {
        Vectors.add(residualTensor, 1, gradient);
        chooseLargest();
        boolean finite = true;
        for (int at = 0; at < pairs.length; at += 2) {
            finite &= Float.isFinite(residual[pairs[at]]);
            pairs[at + 1] = Float.floatToRawIntBits(residual[pairs[at]]);
            residual[pairs[at]] = 0;
        }
        if (!finite) {
            // The caller sees this overflow and may skip the step. It must not spoil the next ones.
            Arrays.fill(residual, 0);
        }
        return Tensor.wrap(pairs);
    }

    /** Takes whole bins of magnitude from the top, and sorts only the bin in which the count runs out. */
    private void chooseLargest() {
        int[] counts = new int[(Integer.MAX_VALUE >> BIN_SHIFT) + 1];
        for (float value : residual) {
            counts[magnitude(value) >> BIN_SHIFT]++;
        }
        int lastBin = counts.length - 1;
        for (int wanted = pairs.length / 2; counts[lastBin] < wanted; lastBin--) {
            wanted -= counts[lastBin];
        }
        long[] contenders = new long[counts[lastBin]];
        int contenderCount = 0;
        int at = 0;
        for (int index = 0; index < residual.length; index++) {
            int magnitude = magnitude(residual[index]);
            if (magnitude >> BIN_SHIFT > lastBin) {
                pairs[at] = index;
                at += 2;
            } else if (magnitude >> BIN_SHIFT == lastBin) {
                contenders[contenderCount++] = (long) magnitude << Integer.SIZE | index;
            }
        }
        Arrays.sort(contenders);
        for (; at < pairs.length; at += 2) {
            pairs[at] = (int) contenders[--contenderCount];
        }
    }

    private static int magnitude(float value) {
        return Float.floatToRawIntBits(value) & Integer.MAX_VALUE;
    }

    @Override
    public @Nullable Tensor decode(Tensor combined, Tensor gradient, int ranksToAverage) {
        Vectors.clear(gradient);
        int[] all = combined.toIntArray();
        for (int at = 0; at < all.length; at += 2) {
            double share = (double) Float.intBitsToFloat(all[at + 1]) / ranksToAverage;
            gradient.setDouble(all[at], gradient.getDouble(all[at]) + share);
        }
        return null;
    }

    @Override
    public Map<String, Tensor> localState() {
        return Map.of("residual", residualTensor);
    }
}
