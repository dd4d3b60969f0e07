package io.github.horovod4j.internal.memory;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** The Java primitive that holds an element's bits. */
public enum Carrier {
    BYTE(Byte.BYTES),
    SHORT(Short.BYTES),
    INT(Integer.BYTES),
    LONG(Long.BYTES),
    FLOAT(Float.BYTES),
    DOUBLE(Double.BYTES);

    private final int bytes;

    Carrier(int bytes) {
        this.bytes = bytes;
    }

    /** Returns the primitive for elements of this size. Java has no 16-bit float, so a short carries those. */
    public static Carrier of(int bytes, boolean floatingPoint) {
        return switch (bytes) {
            case Byte.BYTES -> BYTE;
            case Short.BYTES -> SHORT;
            case Integer.BYTES -> floatingPoint ? FLOAT : INT;
            default -> floatingPoint ? DOUBLE : LONG;
        };
    }

    public int bytes() {
        return bytes;
    }

    /** Views the remaining bytes of {@code buffer}, in its byte order. */
    Buffer view(ByteBuffer buffer) {
        return switch (this) {
            case BYTE -> buffer.slice();
            case SHORT -> buffer.asShortBuffer();
            case INT -> buffer.asIntBuffer();
            case LONG -> buffer.asLongBuffer();
            case FLOAT -> buffer.asFloatBuffer();
            case DOUBLE -> buffer.asDoubleBuffer();
        };
    }

    /** One bulk copy. The JDK swaps bytes if the two buffers differ in order. */
    void copy(Buffer source, int from, Buffer target, int to, int count) {
        switch (this) {
            case BYTE -> ((ByteBuffer) target).put(to, (ByteBuffer) source, from, count);
            case SHORT -> ((ShortBuffer) target).put(to, (ShortBuffer) source, from, count);
            case INT -> ((IntBuffer) target).put(to, (IntBuffer) source, from, count);
            case LONG -> ((LongBuffer) target).put(to, (LongBuffer) source, from, count);
            case FLOAT -> ((FloatBuffer) target).put(to, (FloatBuffer) source, from, count);
            case DOUBLE -> ((DoubleBuffer) target).put(to, (DoubleBuffer) source, from, count);
        }
    }
}
