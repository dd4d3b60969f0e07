package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import io.github.horovod4j.CallOption;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Works on a batch's arrays along their first axis, which counts samples. */
final class Rows {
    /** The fewest that batch normalisation takes. */
    static final int LEAST_TO_NORMALISE = 2;

    private Rows() {}

    static long count(NDList batch) {
        return batch.isEmpty() || batch.head().isScalar() ? 1 : batch.head().size(0);
    }

    /** Keeps some of {@code count} samples. An array may have several rows for each, or none, and then stays whole. */
    static NDList slice(NDList batch, long from, long to, long count) {
        return map(batch, array -> {
            if (array.isScalar() || array.size(0) % count != 0) {
                return array;
            }
            long rowsPerSample = array.size(0) / count;
            return array.get("{}:{}", from * rowsPerSample, to * rowsPerSample);
        });
    }

    /** Runs a model on an empty batch too. Few layers take one, so made-up samples tell the shapes of the outputs. */
    static NDList forward(NDList data, NDList labels, BinaryOperator<NDList> model) {
        if (count(data) > 0) {
            return model.apply(data, labels);
        }
        return slice(model.apply(madeUp(data), madeUp(labels)), 0, 0, LEAST_TO_NORMALISE);
    }

    private static NDList madeUp(NDList empty) {
        return map(empty, array -> {
            if (array.isScalar() || array.size(0) > 0) {
                return array;
            }
            Shape shape = Shape.update(array.getShape(), 0, LEAST_TO_NORMALISE);
            return array.getManager().ones(shape, array.getDataType(), array.getDevice());
        });
    }

    /** Keeps the names, by which TorchScript pairs inputs with arguments. */
    static NDList map(NDList batch, UnaryOperator<NDArray> change) {
        NDList changed = new NDList(batch.size());
        for (NDArray array : batch) {
            NDArray result = change.apply(array);
            result.setName(array.getName());
            changed.add(result);
        }
        return changed;
    }

    /** Returns a copy of each share that is not empty, by rank. */
    static SortedMap<Integer, NDList> allgather(Communicator communicator, String name, NDList own, NDManager scope) {
        // DJL cannot encode bfloat16, for which it has no name.
        UnaryOperator<NDArray> encodable =
                array -> array.getDataType() == DataType.UNKNOWN ? array.toType(DataType.FLOAT32, true) : array;
        byte[] bytes = count(own) == 0 ? new byte[0] : map(own, encodable).encode();
        // With the rank, since one that has joined gives nothing.
        int[] lengths = communicator
                .allgather(name + " lengths", Tensor.wrap(new int[] {communicator.rank(), bytes.length}))
                .toIntArray();
        byte[] all = new byte
                [IntStream.range(0, lengths.length / 2)
                        .map(share -> lengths[2 * share + 1])
                        .reduce(0, Math::addExact)];
        communicator.allgather(name, Tensor.wrap(bytes), CallOption.into(Tensor.wrap(all)));
        SortedMap<Integer, NDList> shares = new TreeMap<>();
        int start = 0;
        for (int index = 0; index < lengths.length; index += 2) {
            int end = start + lengths[index + 1];
            if (end > start) {
                shares.put(lengths[index], NDList.decode(scope, Arrays.copyOfRange(all, start, end)));
            }
            start = end;
        }
        return shares;
    }

    /** Joins shares, unless there are none or their samples differ in shape, as when each rank pads for itself. */
    static Optional<NDList> concat(Collection<NDList> shares) {
        if (shares.stream().map(Rows::sampleShapes).distinct().count() != 1) {
            return Optional.empty();
        }
        NDList first = shares.iterator().next();
        NDList whole = new NDList(first.size());
        for (int index = 0; index < first.size(); index++) {
            NDList parts = new NDList();
            for (NDList share : shares) {
                parts.add(share.get(index));
            }
            NDArray array = parts.head().isScalar() ? parts.head() : NDArrays.concat(parts);
            array.setName(parts.head().getName());
            whole.add(array);
        }
        return Optional.of(whole);
    }

    private static List<Shape> sampleShapes(NDList share) {
        return share.stream()
                .map(array ->
                        array.isScalar() ? array.getShape() : array.getShape().slice(1))
                .toList();
    }
}
