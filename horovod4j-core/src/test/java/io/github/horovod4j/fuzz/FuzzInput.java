package io.github.horovod4j.fuzz;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/** A fuzzer's bytes, read as choices and short chunks. Any bytes will do. */
public final class FuzzInput {
    private static final int MAX_CHUNK_BYTES = 255;

    private final ByteBuffer bytes;

    FuzzInput(byte[] bytes) {
        this.bytes = ByteBuffer.wrap(bytes);
    }

    public boolean hasMore() {
        return bytes.hasRemaining();
    }

    /** Returns a number from 0 to 255. */
    public int choice() {
        return hasMore() ? Byte.toUnsignedInt(bytes.get()) : 0;
    }

    public byte[] chunk() {
        return take(choice());
    }

    public byte[] rest() {
        return take(bytes.remaining());
    }

    private byte[] take(int maxBytes) {
        byte[] taken = new byte[Math.min(maxBytes, bytes.remaining())];
        bytes.get(taken);
        return taken;
    }

    /** Writes an input for the fuzzer to start from. */
    public static final class Builder {
        private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

        public Builder choice(int choice) {
            bytes.write(choice);
            return this;
        }

        public Builder chunk(byte[] chunk) {
            return choice(Objects.checkIndex(chunk.length, MAX_CHUNK_BYTES + 1)).rest(chunk);
        }

        public Builder rest(byte[] rest) {
            bytes.writeBytes(rest);
            return this;
        }

        public byte[] build() {
            return bytes.toByteArray();
        }
    }
}
