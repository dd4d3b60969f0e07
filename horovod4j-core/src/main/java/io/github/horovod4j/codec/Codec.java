package io.github.horovod4j.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * Turns values into bytes and back. It runs on the thread that makes the call, and what it throws fails that call
 * with an {@link io.github.horovod4j.error.OperationFailedException}. The codecs made here are thread-safe.
 *
 * @param <T> the values
 */
public interface Codec<T> {
    /** Returns the bytes of a value. */
    byte[] encode(T value) throws IOException;

    /** Returns the value that {@link #encode} made these bytes from. */
    T decode(byte[] bytes) throws IOException;

    /** Returns a name for the format. Ranks check that theirs are the same. */
    default String name() {
        return "custom";
    }

    /** Returns the codec that leaves bytes as they are. */
    static Codec<byte[]> bytes() {
        return new PlainCodec<>("bytes", bytes -> bytes, bytes -> bytes);
    }

    /** Returns the codec of strings, as UTF-8. */
    static Codec<String> strings() {
        return new PlainCodec<>("strings", text -> text.getBytes(UTF_8), bytes -> new String(bytes, UTF_8));
    }

    /** Returns the codec of integers. */
    static Codec<Integer> integers() {
        return new PlainCodec<>(
                "integers",
                value -> ByteBuffer.allocate(Integer.BYTES).putInt(value).array(),
                bytes -> ByteBuffer.wrap(bytes).getInt());
    }

    /** Returns the codec of longs. */
    static Codec<Long> longs() {
        return new PlainCodec<>(
                "longs",
                value -> ByteBuffer.allocate(Long.BYTES).putLong(value).array(),
                bytes -> ByteBuffer.wrap(bytes).getLong());
    }

    /** Returns the codec of doubles, which keeps every bit. */
    static Codec<Double> doubles() {
        return new PlainCodec<>(
                "doubles",
                value -> ByteBuffer.allocate(Double.BYTES).putDouble(value).array(),
                bytes -> ByteBuffer.wrap(bytes).getDouble());
    }

    /**
     * Returns a codec that uses Java serialisation, and reads only {@code type}, the {@code allowed} classes, their
     * superclasses, strings, boxed primitives, {@code List.of} and its kin, and arrays of these. Anything else is
     * refused before it is created.
     */
    static <T extends Serializable> Codec<T> serializable(Class<T> type, Class<?>... allowed) {
        return new SerializationCodec<>(type, List.of(allowed));
    }
}
