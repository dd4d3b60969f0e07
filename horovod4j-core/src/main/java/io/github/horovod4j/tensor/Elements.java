package io.github.horovod4j.tensor;

import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.HalfFloats;

/** Converts between one element's bits and Java's numbers. */
final class Elements {
    private Elements() {}

    static Carrier carrier(DataType type) {
        return Carrier.of(type.bytes(), type.isFloatingPoint());
    }

    static double toDouble(DataType type, long bits) {
        return switch (type) {
            case FLOAT16 -> HalfFloats.fromFloat16((short) bits);
            case BFLOAT16 -> HalfFloats.fromBfloat16((short) bits);
            case FLOAT32 -> Float.intBitsToFloat((int) bits);
            case FLOAT64 -> Double.longBitsToDouble(bits);
            default -> (double) toLong(type, bits);
        };
    }

    static long toLong(DataType type, long bits) {
        return switch (type) {
            case BOOL -> bits != 0 ? 1 : 0;
            case UINT8 -> bits & 0xff;
            case INT8, INT16, INT32, INT64 -> bits;
            default -> (long) toDouble(type, bits);
        };
    }

    static long fromDouble(DataType type, double value) {
        return switch (type) {
            case FLOAT16 -> HalfFloats.toFloat16(HalfFloats.narrowToOdd(value));
            case BFLOAT16 -> HalfFloats.toBfloat16(HalfFloats.narrowToOdd(value));
            case FLOAT32 -> Float.floatToRawIntBits((float) value);
            case FLOAT64 -> Double.doubleToRawLongBits(value);
            case BOOL -> value != 0 ? 1 : 0;
            case INT64 -> (long) value;
            default -> (int) value;
        };
    }

    static long fromLong(DataType type, long value) {
        return type.isFloatingPoint() || type == DataType.BOOL ? fromDouble(type, (double) value) : value;
    }
}
