package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.Tuning;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The test brings and takes away its control packets. Data pipes take a few packets, and give a few of zeros. */
final class StagedTransport extends SteppedTransport {
    private static final Tuning TUNING = new Tuning(new PipeShape(2, 128), new PipeShape(3, 64), 2, 256, false);
    private static final int DATA_PACKETS = 200;

    private final Map<List<Integer>, StagedPipe> pipes = new HashMap<>();

    StagedTransport() {
        super(TUNING);
    }

    @Override
    public Pipe open(int peer, int lane) {
        return pipe(peer, lane);
    }

    void bring(int peer, byte[] packet) {
        pipe(peer, CONTROL_LANE).incoming.add(new Packet(ByteBuffer.wrap(packet)));
    }

    /** Returns the oldest control packet for a peer, or null. */
    byte[] takeFor(int peer) {
        StagedPipe pipe = pipes.get(List.of(peer, CONTROL_LANE));
        return pipe == null ? null : pipe.outgoing.poll();
    }

    private StagedPipe pipe(int peer, int lane) {
        return pipes.computeIfAbsent(List.of(peer, lane), unused -> new StagedPipe(lane));
    }

    private static final class StagedPipe implements Pipe {
        private final Deque<Packet> incoming = new ArrayDeque<>();
        private final Deque<byte[]> outgoing = new ArrayDeque<>();
        private final Packet slot;
        private final int room;

        StagedPipe(int lane) {
            slot = Packet.onHeap(TUNING.shapeOf(lane).slotBytes());
            room = lane == CONTROL_LANE ? Integer.MAX_VALUE : DATA_PACKETS;
            if (lane != CONTROL_LANE) {
                incoming.addAll(Collections.nCopies(DATA_PACKETS, Packet.onHeap(slot.lengthBytes())));
            }
        }

        @Override
        public Packet claim() {
            return outgoing.size() < room ? slot : null;
        }

        @Override
        public void commit(int lengthBytes) {
            byte[] packet = new byte[lengthBytes];
            slot.bytes().get(packet);
            outgoing.add(packet);
        }

        @Override
        public boolean isFlushed() {
            return true;
        }

        @Override
        public Packet peek() {
            return incoming.peek();
        }

        @Override
        public void release() {
            incoming.remove();
        }

        @Override
        public String endReason() {
            return null;
        }
    }
}
