package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.memory.Packet;

/** How a packet lies in the stream: its length, its bytes, and padding that keeps the next one aligned in the inbox. */
final class Framing {
    static final int HEADER_BYTES = Packet.ALIGNMENT_BYTES;

    private Framing() {}

    static int frameBytes(int packetBytes) {
        return HEADER_BYTES + ((packetBytes + Packet.ALIGNMENT_BYTES - 1) & -Packet.ALIGNMENT_BYTES);
    }
}
