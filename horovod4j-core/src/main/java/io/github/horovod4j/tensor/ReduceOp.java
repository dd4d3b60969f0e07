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
    PRODUCT
}
