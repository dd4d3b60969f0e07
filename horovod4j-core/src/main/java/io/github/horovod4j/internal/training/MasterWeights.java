package io.github.horovod4j.internal.training;

import io.github.horovod4j.internal.kernel.TensorIterator;
import io.github.horovod4j.internal.kernel.Vectors;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;

/** The {@code FLOAT32} copy of 16-bit weights that an optimizer updates, since the weights would round updates away. */
public final class MasterWeights {
    private MasterWeights() {}

    public static boolean areNeededFor(DataType type) {
        return type == DataType.FLOAT16 || type == DataType.BFLOAT16;
    }

    /**
     * Takes over each weight that is not its master's rounded value. So a master starts as zeros, and whoever loads,
     * broadcasts or clamps the weights need not know of it.
     */
    public static void follow(Tensor master, Tensor weights) {
        for (TensorIterator tiles = new TensorIterator(master, weights); tiles.next(); ) {
            tiles.load(0).copyChanged(tiles.load(1), weights.dataType());
            tiles.store(0);
        }
    }

    /** Overwrites the weights with their master's rounded values. */
    public static void round(Tensor master, Tensor weights) {
        Vectors.set(weights, 1, master);
    }
}
