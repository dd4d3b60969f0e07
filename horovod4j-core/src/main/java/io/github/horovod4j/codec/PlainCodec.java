package io.github.horovod4j.codec;

import java.util.function.Function;

/** A codec made of two functions. */
record PlainCodec<T>(String name, Function<T, byte[]> encoder, Function<byte[], T> decoder) implements Codec<T> {
    @Override
    public byte[] encode(T value) {
        return encoder.apply(value);
    }

    @Override
    public T decode(byte[] bytes) {
        return decoder.apply(bytes);
    }
}
