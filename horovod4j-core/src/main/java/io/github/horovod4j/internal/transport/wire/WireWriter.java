package io.github.horovod4j.internal.transport.wire;

import io.github.horovod4j.internal.memory.Packet;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Builds a message in a buffer that grows as needed and is used again. */
public final class WireWriter {
    // A plain array, which costs the JIT far less than a buffer at each of the many places where this is inlined.
    private byte[] bytes = new byte[256];
    private int length;

    public WireWriter clear() {
        length = 0;
        return this;
    }

    public int lengthBytes() {
        return length;
    }

    /** Returns the array whose first {@link #lengthBytes} bytes are the message. */
    public byte[] array() {
        return bytes;
    }

    public byte[] toArray() {
        return Arrays.copyOf(array(), lengthBytes());
    }

    /** Writes a number that is not negative, seven bits to a byte, so that small ones are short. */
    public WireWriter number(long value) {
        reserve(10);
        long rest = value;
        while ((rest & ~0x7fL) != 0) {
            bytes[length++] = (byte) (rest | 0x80);
            rest >>>= 7;
        }
        bytes[length++] = (byte) rest;
        return this;
    }

    public WireWriter flag(boolean value) {
        return number(value ? 1 : 0);
    }

    /** Both ends run the same version of the protocol, so they number the constants alike. */
    @SuppressWarnings("EnumOrdinal")
    public WireWriter choice(Enum<?> value) {
        return number(value.ordinal());
    }

    public WireWriter real(double value) {
        return raw(ByteBuffer.allocate(Double.BYTES).order(Packet.ORDER).putDouble(0, value));
    }

    /** Writes each char as it is. Encoding to UTF-8 would turn different broken strings into the same one. */
    public WireWriter text(String value) {
        number(value.length());
        for (int i = 0; i < value.length(); i++) {
            number(value.charAt(i));
        }
        return this;
    }

    public WireWriter numbers(long[] values) {
        number(values.length);
        for (long value : values) {
            number(value);
        }
        return this;
    }

    /** Writes the length and contents of what remains in {@code source}. */
    public WireWriter bytes(ByteBuffer source) {
        return number(source.remaining()).raw(source);
    }

    /** Appends what remains in {@code source}, with no length. */
    public WireWriter raw(ByteBuffer source) {
        int count = source.remaining();
        reserve(count);
        source.get(bytes, length, count);
        length += count;
        return this;
    }

    private void reserve(int count) {
        if (bytes.length - length < count) {
            bytes = Arrays.copyOf(bytes, Math.max(2 * bytes.length, length + count));
        }
    }
}
