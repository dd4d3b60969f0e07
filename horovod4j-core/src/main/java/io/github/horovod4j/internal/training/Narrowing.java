package io.github.horovod4j.internal.training;

import io.github.horovod4j.internal.kernel.Vectors;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Sends a gradient in a 16-bit type. It is divided before it is rounded, which is when it could overflow. */
public final class Narrowing implements Compressor {
    private final Tensor narrow;
    private final double predivide;

    public Narrowing(ParameterSpec parameter, DataType type, double predivide) {
        narrow = Tensor.allocate(type, parameter.shape().toArray());
        this.predivide = predivide;
    }

    @Override
    public Tensor encode(Tensor gradient) {
        Vectors.set(narrow, 1 / predivide, gradient);
        return narrow;
    }

    @Override
    public @Nullable Tensor decode(Tensor combined, Tensor gradient, int ranksToAverage) {
        Vectors.set(gradient, predivide, combined);
        return null;
    }
}
