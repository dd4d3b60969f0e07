package io.github.horovod4j.internal.training;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Keeps alike what PyTorch calls a model's buffers: tensors that a forward pass may change, such as running means.
 * Those that no rank has changed, such as masks, do not travel.
 */
public final class Buffers {
    private final Communicator communicator;
    private final String name;
    private final Map<String, Long> checksums = new HashMap<>();

    public Buffers(Communicator communicator, String name) {
        this.communicator = communicator;
        this.name = name;
    }

    /**
     * Replaces each buffer with its mean over the ranks' samples, or with the greatest value if it is not
     * floating-point. A rank with no samples has no say, unless none has any. Every rank makes this call.
     */
    public void average(Map<String, Tensor> buffers, double sampleCount) {
        if (buffers.isEmpty()) {
            return;
        }
        List<String> names = buffers.keySet().stream().sorted().toList();
        List<Tensor> all = names.stream().map(buffers::get).toList();
        int count = all.size();
        double[] sums = new double[count + 2];
        for (int at = 0; at < count; at++) {
            sums[at] = Objects.equals(checksums.get(names.get(at)), checksumOf(all.get(at))) ? 0 : 1;
        }
        sums[count] = sampleCount;
        sums[count + 1] = 1;
        communicator.allreduce(name, Tensor.wrap(sums), ReduceOp.SUM);
        double share = sums[count] > 0 ? sampleCount / sums[count] : 1 / sums[count + 1];

        int[] changed = IntStream.range(0, count).filter(at -> sums[at] > 0).toArray();
        Map<Boolean, List<Tensor>> byKind = IntStream.of(changed)
                .mapToObj(all::get)
                .collect(Collectors.partitioningBy(buffer -> buffer.dataType().isFloatingPoint()));
        combine(requireNonNull(byKind.get(true)), ReduceOp.SUM, buffer -> termOf(buffer, share));
        combine(requireNonNull(byKind.get(false)), ReduceOp.MAX, buffer -> candidateOf(buffer, share));
        IntStream.of(changed).forEach(at -> checksums.put(names.get(at), checksumOf(all.get(at))));
    }

    /** In 64 bits, so that the mean of equal values is that value. */
    private static Tensor termOf(Tensor buffer, double share) {
        double[] values = buffer.toDoubleArray();
        Arrays.setAll(values, index -> share > 0 ? share * values[index] : 0);
        return Tensor.wrap(values);
    }

    private static Tensor candidateOf(Tensor buffer, double share) {
        long[] values = buffer.toLongArray();
        if (share == 0) {
            Arrays.fill(values, Long.MIN_VALUE);
        }
        return Tensor.wrap(values);
    }

    private void combine(List<Tensor> buffers, ReduceOp op, UnaryOperator<Tensor> contribution) {
        if (!buffers.isEmpty()) {
            List<Tensor> results = communicator.groupedAllreduce(
                    name + "/" + op, buffers.stream().map(contribution).toList(), op);
            for (int index = 0; index < buffers.size(); index++) {
                buffers.get(index).copyFrom(results.get(index));
            }
        }
    }

    private static long checksumOf(Tensor buffer) {
        return Storage.of(buffer).memory().checksum();
    }
}
