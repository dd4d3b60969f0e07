package io.github.horovod4j.internal.memory;

import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A run of elements of one {@link Carrier}, with {@code long} indices. Callers check the bounds. */
public abstract sealed class Memory permits BufferMemory, BooleanMemory, ChainedMemory, VoidMemory {
    private final Carrier carrier;
    private final long length;

    Memory(Carrier carrier, long length) {
        this.carrier = carrier;
        this.length = length;
    }

    public static Memory of(boolean[] array) {
        return new BooleanMemory(array, 0, array.length);
    }

    /** Returns memory that discards what is written to it, and cannot be read. */
    public static Memory voidOf(Carrier carrier, long length) {
        return new VoidMemory(carrier, length);
    }

    /** Joins runs of one carrier end to end, without a copy. */
    public static Memory chain(List<? extends Memory> parts) {
        if (parts.size() == 1) {
            return parts.get(0);
        }
        Memory chain = new ChainedMemory(parts);
        return parts.stream().allMatch(Memory::isVoid) ? voidOf(chain.carrier, chain.length) : chain;
    }

    public final boolean isVoid() {
        return this instanceof VoidMemory;
    }

    public final Carrier carrier() {
        return carrier;
    }

    public final long length() {
        return length;
    }

    public abstract boolean isReadOnly();

    public abstract Memory slice(long index, long count);

    /** Returns an element's raw bits, sign-extended. */
    public abstract long bits(long index);

    public abstract void setBits(long index, long bits);

    /** Copies elements out of this memory. */
    public abstract void read(long index, BufferMemory target, int targetIndex, int count);

    /** Copies elements into this memory. */
    public abstract void write(long index, BufferMemory source, int sourceIndex, int count);

    /** Returns these elements as direct bytes in the order of the wire, or null unless they already lie that way. */
    @Nullable
    ByteBuffer wireBytes(long index, int count) {
        return null;
    }

    /** Copies all elements to {@code target}, which has the same carrier and length and does not overlap. */
    public final void copyTo(Memory target) {
        int stride = (int) Math.min(length, 4096);
        BufferMemory staging =
                BufferMemory.of(ByteBuffer.allocate(stride * carrier.bytes()).order(Packet.ORDER), carrier);
        for (long index = 0; index < length; index += stride) {
            int count = (int) Math.min(stride, length - index);
            read(index, staging, 0, count);
            target.write(index, staging, 0, count);
        }
    }
}
