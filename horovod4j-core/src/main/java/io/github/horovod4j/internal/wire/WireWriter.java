package io.github.horovod4j.internal.wire;

import io.github.horovod4j.internal.memory.Packet;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Builds a message in a buffer that grows as needed and is used again. */
public final class WireWriter {
    private ByteBuffer buffer = ByteBuffer.allocate(256).order(Packet.ORDER);

    public WireWriter clear() {
        buffer.clear();
        return this;
    }

    public int lengthBytes() {
        return buffer.position();
    }

    /** Returns the array whose first {@link #lengthBytes} bytes are the message. */
    public byte[] array() {
        return buffer.array();
    }

    public byte[] toArray() {
        return Arrays.copyOf(array(), lengthBytes());
    }

    /** Writes a number that is not negative, seven bits to a byte, so that small ones are short. */
    public WireWriter number(long value) {
        ByteBuffer out = reserve(10);
        long rest = value;
        while ((rest & ~0x7fL) != 0) {
            out.put((byte) (rest | 0x80));
            rest >>>= 7;
        }
        out.put((byte) rest);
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
        reserve(Double.BYTES).putDouble(value);
        return this;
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

    /** Writes the length and contents of what remains in {@code bytes}. */
    public WireWriter bytes(ByteBuffer bytes) {
        return number(bytes.remaining()).raw(bytes);
    }

    /** Appends what remains in {@code bytes}, with no length. */
    public WireWriter raw(ByteBuffer bytes) {
        reserve(bytes.remaining()).put(bytes);
        return this;
    }

    private ByteBuffer reserve(int bytes) {
        if (buffer.remaining() < bytes) {
            int capacity = Math.max(2 * buffer.capacity(), buffer.position() + bytes);
            buffer = ByteBuffer.allocate(capacity).order(Packet.ORDER).put(buffer.flip());
        }
        return buffer;
    }
}
