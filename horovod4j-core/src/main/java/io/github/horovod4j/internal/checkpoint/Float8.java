package io.github.horovod4j.internal.checkpoint;

import io.github.horovod4j.internal.memory.HalfFloats;

/** Decodes the 8-bit floating-point formats. A {@code float} holds every value of each. */
final class Float8 {
    private Float8() {}

    /** PyTorch's {@code float8_e4m3fn}, which has no infinities. */
    static float fromE4m3(byte bits) {
        return (bits & 0x7f) == 0x7f ? Float.NaN : finite(bits, 3, 7);
    }

    /** The upper half of a 16-bit float. */
    static float fromE5m2(byte bits) {
        return HalfFloats.fromFloat16((short) (bits << 8));
    }

    /** The FNUZ formats have no infinities, and their one NaN takes the place of negative zero. */
    static float fromE4m3Fnuz(byte bits) {
        return bits == Byte.MIN_VALUE ? Float.NaN : finite(bits, 3, 8);
    }

    static float fromE5m2Fnuz(byte bits) {
        return bits == Byte.MIN_VALUE ? Float.NaN : finite(bits, 2, 16);
    }

    /** A power of two, with no sign and no zero. */
    static float fromE8m0(byte bits) {
        return bits == -1 ? Float.NaN : Math.scalb(1f, Byte.toUnsignedInt(bits) - 127);
    }

    private static float finite(byte bits, int fractionBits, int bias) {
        int exponent = (bits & 0x7f) >> fractionBits;
        int fraction = bits & ((1 << fractionBits) - 1);
        float significand = exponent == 0 ? fraction : fraction + (1 << fractionBits);
        return Math.scalb(bits < 0 ? -significand : significand, Math.max(exponent, 1) - bias - fractionBits);
    }
}
