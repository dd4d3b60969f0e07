package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;

/** Arithmetic on whole tensors, which may be of different floating-point types. */
public final class Vectors {
    private Vectors() {}

    /** Allocates zeros in a tensor's shape, of a type wide enough to hold sums of such tensors. */
    public static Tensor wideZeros(DataType type, long... shape) {
        return Tensor.allocate(type == DataType.FLOAT64 ? type : DataType.FLOAT32, shape);
    }

    public static void clear(Tensor target) {
        for (TensorIterator tiles = new TensorIterator(target); tiles.next(); ) {
            tiles.uninitialized(0).clear();
            tiles.store(0);
        }
    }

    /** Sets {@code target = factor * source}. The two may be one tensor. */
    public static void set(Tensor target, double factor, Tensor source) {
        for (TensorIterator tiles = new TensorIterator(target, source); tiles.next(); ) {
            tiles.uninitialized(0).set(factor, tiles.load(1));
            tiles.store(0);
        }
    }

    /** Sets {@code target += factor * source}. */
    public static void add(Tensor target, double factor, Tensor source) {
        for (TensorIterator tiles = new TensorIterator(target, source); tiles.next(); ) {
            tiles.load(0).add(factor, tiles.load(1));
            tiles.store(0);
        }
    }

    public static double sumOfSquares(Tensor tensor) {
        double sum = 0;
        for (TensorIterator tiles = new TensorIterator(tensor); tiles.next(); ) {
            sum += tiles.load(0).sumOfSquares();
        }
        return sum;
    }
}
