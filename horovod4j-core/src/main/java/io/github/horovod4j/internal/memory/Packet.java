package io.github.horovod4j.internal.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A window on a buffer, holding bytes on their way between ranks. The owner moves the window instead of slicing, so
 * that passing a packet allocates nothing.
 */
public final class Packet {
    /** The byte order of everything that travels. */
    public static final ByteOrder ORDER = ByteOrder.LITTLE_ENDIAN;

    /** A window starts at a multiple of this, so that every carrier can index it. */
    public static final int ALIGNMENT_BYTES = Long.BYTES;

    private final ByteBuffer backing;
    private final ByteBuffer cursor;
    private final Map<Carrier, BufferMemory> views = new EnumMap<>(Carrier.class);
    private int offsetBytes;
    private int lengthBytes;
    private int minLoanBytes = Integer.MAX_VALUE;
    private @Nullable ByteBuffer loan;

    /** Starts with a window on all that remains of {@code buffer}. */
    public Packet(ByteBuffer buffer) {
        backing = buffer.slice().order(ORDER);
        cursor = buffer.slice().order(ORDER);
        lengthBytes = backing.capacity();
    }

    public static Packet onHeap(int capacityBytes) {
        return new Packet(ByteBuffer.allocate(capacityBytes));
    }

    public Packet moveTo(int newOffsetBytes, int newLengthBytes) {
        offsetBytes = newOffsetBytes;
        lengthBytes = newLengthBytes;
        return this;
    }

    /** Copies the first bytes of another packet's window to the start of this one's. */
    public void fill(Packet source, int countBytes) {
        backing.put(offsetBytes, source.backing, source.offsetBytes, countBytes);
    }

    public int lengthBytes() {
        return lengthBytes;
    }

    /** Returns the window as a buffer's position and limit. The buffer is the same one each time. */
    public ByteBuffer bytes() {
        return cursor.limit(offsetBytes + lengthBytes).position(offsetBytes);
    }

    /** Views the whole backing buffer. The window starts at {@link #firstIndex}. */
    public BufferMemory view(Carrier carrier) {
        BufferMemory view = views.get(carrier);
        if (view == null) {
            view = BufferMemory.of(backing, carrier);
            views.put(carrier, view);
        }
        return view;
    }

    public int firstIndex(Carrier carrier) {
        return offsetBytes >> Integer.numberOfTrailingZeros(carrier.bytes());
    }

    /** Copies elements of {@code source} to the start of the window. */
    public void fill(Memory source, long index, int count) {
        Carrier carrier = source.carrier();
        source.read(index, view(carrier), firstIndex(carrier), count);
    }

    /**
     * Lets {@link #lend} succeed from this size up. The transport that says so must {@link #takeLoan} at each commit.
     */
    public Packet acceptingLoans(int minBytes) {
        minLoanBytes = minBytes;
        return this;
    }

    /**
     * Tries to have elements sent from where they lie, in place of the window's contents. They must then stay as they
     * are until the peer has them, or the pipe is flushed.
     */
    public boolean lend(Memory source, long index, int count) {
        loan = count * source.carrier().bytes() < minLoanBytes ? null : source.wireBytes(index, count);
        return loan != null;
    }

    /** Returns the direct bytes to send in place of the window, if any were lent. */
    public @Nullable ByteBuffer takeLoan() {
        ByteBuffer taken = loan;
        loan = null;
        return taken;
    }

    /** Lends elements if it can, and copies them if not. */
    public void lendOrFill(Memory source, long index, int count) {
        if (!lend(source, index, count)) {
            fill(source, index, count);
        }
    }

    /** Copies elements from the start of the window to {@code target}. */
    public void copyTo(Memory target, long index, int count) {
        Carrier carrier = target.carrier();
        target.write(index, view(carrier), firstIndex(carrier), count);
    }
}
