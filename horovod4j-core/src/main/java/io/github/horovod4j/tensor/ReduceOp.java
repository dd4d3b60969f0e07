package io.github.horovod4j.tensor;

/**
 * The built-in reductions. The 16-bit floating-point types accumulate in 32 bits and are rounded once, at the end.
 */
public enum ReduceOp implements Reduction {
    /** The mean. For integers it is exact, never overflows, and is truncated toward zero. Not for {@code BOOL}. */
    AVERAGE,
    /** The sum. Integers wrap as Java's do. For {@code BOOL}, or. */
    SUM,
    /** The least value, or NaN if any is NaN. For {@code BOOL}, and. */
    MIN,
    /** The greatest value, or NaN if any is NaN. For {@code BOOL}, or. */
    MAX,
    /** The product. Integers wrap as Java's do. For {@code BOOL}, and. */
    PRODUCT,
    /**
     * Adaptive summation of whole floating-point tensors: parallel ones are averaged and orthogonal ones added. Two
     * tensors give {@code (1 - a.b / 2|a|^2) a + (1 - a.b / 2|b|^2) b}, and more are combined in pairs, up a tree.
     */
    ADASUM
}
