package io.github.horovod4j.internal.checkpoint;

import io.github.horovod4j.tensor.DataType;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The format's types that we can read, under its names. One that is no {@link DataType} is widened exactly. */
enum Dtype {
    BOOL(DataType.BOOL),
    I8(DataType.INT8),
    U8(DataType.UINT8),
    I16(DataType.INT16),
    I32(DataType.INT32),
    I64(DataType.INT64),
    F16(DataType.FLOAT16),
    BF16(DataType.BFLOAT16),
    F32(DataType.FLOAT32),
    F64(DataType.FLOAT64),
    U16(DataType.INT32, 2, (from, to) -> to.putInt(Short.toUnsignedInt(from.getShort()))),
    U32(DataType.INT64, 4, (from, to) -> to.putLong(Integer.toUnsignedLong(from.getInt()))),
    U64(DataType.INT64, 8, (from, to) -> to.putLong(signed(from.getLong()))),
    F8_E4M3(DataType.FLOAT32, 1, (from, to) -> to.putFloat(Float8.fromE4m3(from.get()))),
    F8_E5M2(DataType.FLOAT32, 1, (from, to) -> to.putFloat(Float8.fromE5m2(from.get()))),
    F8_E4M3FNUZ(DataType.FLOAT32, 1, (from, to) -> to.putFloat(Float8.fromE4m3Fnuz(from.get()))),
    F8_E5M2FNUZ(DataType.FLOAT32, 1, (from, to) -> to.putFloat(Float8.fromE5m2Fnuz(from.get()))),
    F8_E8M0(DataType.FLOAT32, 1, (from, to) -> to.putFloat(Float8.fromE8m0(from.get())));

    private static final Map<String, Dtype> BY_NAME =
            Stream.of(values()).collect(Collectors.toUnmodifiableMap(Dtype::name, Function.identity()));

    /** Converts the next element. */
    @FunctionalInterface
    interface Widening {
        void convert(ByteBuffer from, ByteBuffer to) throws UnsupportedTypeException;
    }

    final DataType readAs;

    /** The size of an element in the file. */
    final int bytes;

    @SuppressWarnings("ImmutableEnumChecker") // The lambdas above hold no state.
    final @Nullable Widening widening;

    Dtype(DataType same) {
        this(same, same.bytes(), null);
    }

    Dtype(DataType readAs, int bytes, @Nullable Widening widening) {
        this.readAs = readAs;
        this.bytes = bytes;
        this.widening = widening;
    }

    static @Nullable Dtype named(String name) {
        return BY_NAME.get(name);
    }

    /** Those that are not widened come first. */
    static Dtype of(DataType type) {
        return Stream.of(values())
                .filter(dtype -> dtype.readAs == type)
                .findFirst()
                .orElseThrow();
    }

    private static long signed(long unsigned) throws UnsupportedTypeException {
        if (unsigned < 0) {
            throw new UnsupportedTypeException(
                    "of type U64 and holds " + Long.toUnsignedString(unsigned) + ", which is too large for INT64");
        }
        return unsigned;
    }
}
