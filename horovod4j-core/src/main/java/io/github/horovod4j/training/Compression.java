package io.github.horovod4j.training;

import io.github.horovod4j.internal.training.Compressor;
import io.github.horovod4j.internal.training.LowRank;
import io.github.horovod4j.internal.training.Narrowing;
import io.github.horovod4j.internal.training.ParameterSpec;
import io.github.horovod4j.internal.training.TopK;
import io.github.horovod4j.tensor.DataType;
import org.jspecify.annotations.Nullable;

/**
 * How gradients are made smaller on their way between ranks. Every rank still gets the same bits. Immutable.
 *
 * <p>{@link #topK} and {@link #powerSgd} use error feedback: what a rank leaves out of one step it adds to the next.
 * That takes a {@code FLOAT32} copy of the model on the heap, which is {@linkplain Stateful#localState local state}.
 */
public final class Compression {
    private enum Method {
        NONE,
        FLOAT16,
        BFLOAT16,
        TOP_K,
        POWER_SGD
    }

    private final Method method;
    private final double amount;

    private Compression(Method method, double amount) {
        this.method = method;
        this.amount = amount;
    }

    /** Sends gradients as they are. */
    public static Compression none() {
        return new Compression(Method.NONE, 0);
    }

    /** Sends half-precision values, which keep three decimal digits and overflow above 65,504. */
    public static Compression float16() {
        return new Compression(Method.FLOAT16, 0);
    }

    /** Sends 16-bit values that have the range of a {@code float}, and keep two decimal digits. */
    public static Compression bfloat16() {
        return new Compression(Method.BFLOAT16, 0);
    }

    /**
     * Sends the largest elements of each gradient, at eight bytes each. Every rank receives every other's, so the
     * saving shrinks as the job grows.
     *
     * @param fraction the share of elements to send, above 0 and at most 1
     */
    public static Compression topK(double fraction) {
        boolean valid = fraction > 0 && fraction <= 1;
        return new Compression(Method.TOP_K, Require.check(valid, "fraction", fraction, "above 0 and at most 1"));
    }

    /**
     * Sends each gradient as two thin matrices, by PowerSGD. The first dimension counts as rows and the others as
     * columns. A tensor that this would not halve, such as a bias, is sent whole.
     *
     * @param matrixRank the vectors in each matrix; 1 to 8 is usual
     */
    public static Compression powerSgd(int matrixRank) {
        return new Compression(Method.POWER_SGD, Require.atLeast(1, "matrix rank", matrixRank));
    }

    Compressor compressorFor(ParameterSpec parameter, double predivide) {
        return switch (method) {
            case NONE -> Compressor.NONE;
            case FLOAT16 -> new Narrowing(parameter, DataType.FLOAT16, predivide);
            case BFLOAT16 -> new Narrowing(parameter, DataType.BFLOAT16, predivide);
            case TOP_K -> new TopK(parameter, amount);
            case POWER_SGD -> LowRank.of(parameter, (int) amount);
        };
    }

    boolean isGathered() {
        return method == Method.TOP_K;
    }

    boolean hasErrorFeedback() {
        return method == Method.TOP_K || method == Method.POWER_SGD;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Compression that && method == that.method && amount == that.amount;
    }

    @Override
    public int hashCode() {
        return toString().hashCode();
    }

    @Override
    public String toString() {
        return switch (method) {
            case NONE -> "none";
            case FLOAT16 -> "float16";
            case BFLOAT16 -> "bfloat16";
            case TOP_K -> "topK(" + amount + ")";
            case POWER_SGD -> "powerSgd(" + (int) amount + ")";
        };
    }
}
