package io.github.horovod4j.internal.memory;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Sees memory as little-endian bytes, a piece at a time, wherever and in whatever order it lies. */
public final class Bytes {
    private static final int PIECE_BYTES = 1 << 18;

    private Bytes() {}

    /**
     * Reads or fills a piece, between its position and limit.
     *
     * @param <E> what that may throw
     */
    @FunctionalInterface
    public interface Visitor<E extends Exception> {
        void visit(ByteBuffer piece) throws E;
    }

    /** Shows each piece of {@code source} to {@code reader}, in order. */
    public static <E extends Exception> void read(Memory source, Visitor<E> reader) throws E {
        Packet piece = pieceFor(source);
        for (long index = 0; index < source.length(); ) {
            int count = fit(piece, source, index);
            piece.fill(source, index, count);
            reader.visit(piece.bytes());
            index += count;
        }
    }

    /** Overwrites {@code target} with the pieces that {@code writer} fills, in order. */
    public static <E extends Exception> void write(Memory target, Visitor<E> writer) throws E {
        Packet piece = pieceFor(target);
        for (long index = 0; index < target.length(); ) {
            int count = fit(piece, target, index);
            writer.visit(piece.bytes());
            piece.copyTo(target, index, count);
            index += count;
        }
    }

    /** Returns the CRC-32C of the bytes. */
    public static long checksum(Memory memory) {
        CRC32C checksum = new CRC32C();
        read(memory, checksum::update);
        return checksum.getValue();
    }

    private static Packet pieceFor(Memory memory) {
        return Packet.onHeap(
                (int) Math.min(PIECE_BYTES, memory.length() * memory.carrier().bytes()));
    }

    /** Sizes the piece for the elements from {@code index} on, and returns how many it holds. */
    private static int fit(Packet piece, Memory memory, long index) {
        int elementBytes = memory.carrier().bytes();
        int count = (int) Math.min(PIECE_BYTES / elementBytes, memory.length() - index);
        piece.moveTo(0, count * elementBytes);
        return count;
    }
}
