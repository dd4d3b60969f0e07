package io.github.horovod4j.internal.transport.slots;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * One end of a pipe in a shared region: a ring of slots in each direction, each with one writer and one reader.
 *
 * <pre>
 * half 0, half 1     one for each side, which writes all of it but a peer's clearing of "sleep"
 *   released         how many of the peer's packets this side has finished with
 *   sleep            what this side wants to be woken for
 *   slot 0 .. n-1    stamp (the packet's number, from 1), length, payload
 * </pre>
 *
 * The stamp is written last and shares a cache line with the start of the payload, so a small packet crosses between
 * cores in one transfer. The counters lie two lines apart, since processors fetch lines in pairs.
 */
public final class SlotPipe implements Pipe {
    private static final VarHandle INT = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());

    private static final int LINE_PAIR_BYTES = 128;
    private static final int RELEASED = 0;
    private static final int SLEEP = LINE_PAIR_BYTES;
    private static final int FIRST_SLOT = 2 * LINE_PAIR_BYTES;
    private static final int STAMP = 0;
    private static final int LENGTH = 4;
    private static final int PAYLOAD = 8;

    private static final int WAKE_FOR_PACKET = 1;
    private static final int WAKE_FOR_ROOM = 2;

    private final ByteBuffer region;
    private final PipeShape shape;
    private final Runnable doorbell;
    private final int ownHalf;
    private final int peerHalf;
    private final Packet outgoing;
    private final Packet incoming;

    // The counts wrap around, so only their differences mean anything.
    private int committed;
    private int released;
    private int knownReleasedByPeer;
    private int outgoingSlot;
    private int incomingSlot;
    private volatile @Nullable String endReason;

    /**
     * Takes one side of a zeroed region of {@link #regionBytes}.
     *
     * @param doorbell wakes the peer
     */
    public SlotPipe(ByteBuffer region, PipeShape shape, boolean firstSide, Runnable doorbell) {
        this(region, shape, firstSide, doorbell, 0);
    }

    /** Counts packets from {@code firstCount}, so that a test can reach the wrap-around. The peer must do the same. */
    SlotPipe(ByteBuffer region, PipeShape shape, boolean firstSide, Runnable doorbell, int firstCount) {
        this.region = region;
        this.shape = shape;
        this.doorbell = doorbell;
        int halfBytes = regionBytes(shape) / 2;
        ownHalf = firstSide ? 0 : halfBytes;
        peerHalf = halfBytes - ownHalf;
        outgoing = new Packet(region);
        incoming = new Packet(region);
        committed = firstCount;
        released = firstCount;
        knownReleasedByPeer = firstCount;
        if (firstCount != 0) {
            INT.set(region, ownHalf + RELEASED, firstCount);
            for (int slot = 0; slot < shape.slots(); slot++) {
                INT.set(region, ownHalf + slotOffset(shape, slot) + STAMP, firstCount);
            }
        }
    }

    public static int regionBytes(PipeShape shape) {
        return 2 * slotOffset(shape, shape.slots());
    }

    private static int slotOffset(PipeShape shape, int slot) {
        return FIRST_SLOT + slot * (shape.slotBytes() + LINE_PAIR_BYTES);
    }

    @Override
    public @Nullable Packet claim() {
        return isFull()
                ? null
                : outgoing.moveTo(ownHalf + slotOffset(shape, outgoingSlot) + PAYLOAD, shape.slotBytes());
    }

    private boolean isFull() {
        if (committed - knownReleasedByPeer == shape.slots()) {
            knownReleasedByPeer = (int) INT.getVolatile(region, peerHalf + RELEASED);
        }
        return committed - knownReleasedByPeer == shape.slots();
    }

    @Override
    public void commit(int lengthBytes) {
        int slot = ownHalf + slotOffset(shape, outgoingSlot);
        outgoingSlot = next(outgoingSlot);
        INT.set(region, slot + LENGTH, lengthBytes);
        // Volatile, not just release: either the peer's last look sees this packet, or we see that it sleeps.
        INT.setVolatile(region, slot + STAMP, ++committed);
        wakePeer(WAKE_FOR_PACKET);
    }

    @Override
    public boolean isFlushed() {
        return true;
    }

    @Override
    public @Nullable Packet peek() {
        int slot = peerHalf + slotOffset(shape, incomingSlot);
        if ((int) INT.getVolatile(region, slot + STAMP) != released + 1) {
            return null;
        }
        int lengthBytes = (int) INT.get(region, slot + LENGTH);
        if (lengthBytes < 0 || lengthBytes > shape.slotBytes()) {
            end(Pipe.malformed(lengthBytes, shape.slotBytes()));
            return null;
        }
        return incoming.moveTo(slot + PAYLOAD, lengthBytes);
    }

    @Override
    public void release() {
        incomingSlot = next(incomingSlot);
        INT.setVolatile(region, ownHalf + RELEASED, ++released);
        wakePeer(WAKE_FOR_ROOM);
    }

    private int next(int slot) {
        return slot + 1 == shape.slots() ? 0 : slot + 1;
    }

    private void wakePeer(int event) {
        if (((int) INT.getVolatile(region, peerHalf + SLEEP) & event) != 0) {
            INT.setVolatile(region, peerHalf + SLEEP, 0);
            doorbell.run();
        }
    }

    /** Asks the peer to ring at its next packet, and at its next release if this side is waiting for room. */
    public void announceSleep() {
        INT.setVolatile(region, ownHalf + SLEEP, WAKE_FOR_PACKET | (isFull() ? WAKE_FOR_ROOM : 0));
    }

    public void announceAwake() {
        INT.setRelease(region, ownHalf + SLEEP, 0);
    }

    /** Records that the peer has gone. Any thread may call this. */
    public void end(String reason) {
        endReason = reason;
    }

    @Override
    public @Nullable String endReason() {
        return endReason;
    }
}
