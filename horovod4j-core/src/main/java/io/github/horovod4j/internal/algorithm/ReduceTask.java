package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Reduction;
import org.jspecify.annotations.Nullable;

/**
 * One reduction to carry out.
 *
 * @param shape of the input; only a user's function looks at it
 * @param divisor what an average divides by
 * @param input void on a rank that has joined
 * @param output void on a rank that keeps no result
 * @param function the user's function, if the formula names one and this rank has an input
 */
public record ReduceTask(
        DataType type,
        Shape shape,
        Formula formula,
        int divisor,
        Memory input,
        Memory output,
        Reduction.@Nullable Combiner function,
        ThrowListener onThrow) {
    /** Hears, on every rank, that a user's function threw on one. */
    public interface ThrowListener {
        /** Only the rank where it threw has the {@code cause}. */
        void threw(int rank, String reason, @Nullable Throwable cause);
    }

    ReduceTask into(Memory newOutput) {
        return new ReduceTask(type, shape, formula, divisor, input, newOutput, function, onThrow);
    }
}
