package io.github.horovod4j.tensor;

/** The type of a tensor's elements. */
public enum DataType {
    /** One byte: zero is false and anything else true. */
    BOOL(1),
    /** A signed byte. */
    INT8(1),
    /** An unsigned byte, 0 to 255. */
    UINT8(1),
    /** Java's {@code short}. */
    INT16(2),
    /** Java's {@code int}. */
    INT32(4),
    /** Java's {@code long}. */
    INT64(8),
    /** IEEE 754 half precision: 5 exponent bits and 10 fraction bits. */
    FLOAT16(2),
    /** The upper half of a {@code float}: 8 exponent bits and 7 fraction bits. */
    BFLOAT16(2),
    /** Java's {@code float}. */
    FLOAT32(4),
    /** Java's {@code double}. */
    FLOAT64(8);

    private final int bytes;

    DataType(int bytes) {
        this.bytes = bytes;
    }

    /** Returns the size of one element. */
    public int bytes() {
        return bytes;
    }

    /** Tells the four floating-point types from the rest. */
    public boolean isFloatingPoint() {
        return this == FLOAT16 || this == BFLOAT16 || this == FLOAT32 || this == FLOAT64;
    }
}
