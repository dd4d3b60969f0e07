package io.github.horovod4j.internal.memory;

/** Converts between {@code float} and the two 16-bit formats, rounding to nearest with ties to even. */
public final class HalfFloats {
    private static final int FLOAT_INFINITY = 0x7f80_0000;
    private static final int FLOAT16_INFINITY = 0x7c00;
    private static final int FLOAT16_NAN = 0x7e00;
    private static final int BFLOAT16_NAN = 0x7fc0;
    private static final int DROPPED_BITS = 13;
    private static final int EXPONENT_REBIAS = (127 - 15) << 23;

    private HalfFloats() {}

    public static float fromFloat16(short bits) {
        int sign = (bits & 0x8000) << 16;
        int magnitude = bits & 0x7fff;
        if (magnitude < 0x400) {
            float subnormal = magnitude * 0x1p-24f;
            return sign == 0 ? subnormal : -subnormal;
        }
        int shifted = magnitude << DROPPED_BITS;
        return Float.intBitsToFloat(
                sign | (magnitude < FLOAT16_INFINITY ? shifted + EXPONENT_REBIAS : shifted | FLOAT_INFINITY));
    }

    public static short toFloat16(float value) {
        if (Float.isNaN(value)) {
            return FLOAT16_NAN;
        }
        int sign = (Float.floatToRawIntBits(value) >>> 16) & 0x8000;
        float magnitude = Math.abs(value);
        if (magnitude < 0x1p-14f) {
            return (short) (sign | (int) Math.rint(magnitude * 0x1p24f));
        }
        int rounded = roundOff(Float.floatToRawIntBits(magnitude) - EXPONENT_REBIAS, DROPPED_BITS);
        return (short) (sign | Math.min(rounded, FLOAT16_INFINITY));
    }

    public static float fromBfloat16(short bits) {
        return Float.intBitsToFloat(bits << 16);
    }

    public static short toBfloat16(float value) {
        return (short) (Float.isNaN(value) ? BFLOAT16_NAN : roundOff(Float.floatToRawIntBits(value), 16));
    }

    /** Narrows to a float whose last bit records any loss, so that rounding it to 16 bits rounds only once. */
    public static float narrowToOdd(double value) {
        float nearest = (float) value;
        if (nearest == value || !Float.isFinite(nearest) || (Float.floatToRawIntBits(nearest) & 1) != 0) {
            return nearest;
        }
        return Math.nextAfter(nearest, value);
    }

    private static int roundOff(int bits, int dropped) {
        int justUnderHalf = (1 << (dropped - 1)) - 1;
        return (bits + justUnderHalf + ((bits >>> dropped) & 1)) >>> dropped;
    }
}
