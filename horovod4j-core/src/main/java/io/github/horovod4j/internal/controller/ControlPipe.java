package io.github.horovod4j.internal.controller;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Messages of any length over a pipe. Sending never waits: what does not fit is queued. Each packet starts with a byte
 * that tells whether its message goes on in the next.
 */
public final class ControlPipe {
    private static final byte LAST = 0;
    private static final byte CONTINUED = 1;

    public final int peer;

    /** The peer has said goodbye, and all that it sent before has been handed on. */
    public boolean hasLeft;

    public boolean isHeard;

    /** It has been sent its first heartbeat. */
    public boolean isGreeted;

    /** When the peer was last heard, or else greeted. */
    public long silentSinceNanos;

    /** Of the messages that can set a rank to work, which heartbeats and probes cannot. */
    public long sentCount;

    public long receivedCount;

    private final Pipe pipe;
    private final Deque<ByteBuffer> unsent = new ArrayDeque<>();
    private final WireWriter partial = new WireWriter();
    private final WireReader reader = new WireReader(ByteBuffer.allocate(0));

    private boolean everSent;
    private boolean isWhole;

    ControlPipe(int peer, Pipe pipe) {
        this.peer = peer;
        this.pipe = pipe;
    }

    /** Notes that the peer is there. */
    public void heard(long nowNanos) {
        isHeard = true;
        silentSinceNanos = nowNanos;
    }

    /** Returns a view of another pipe to this peer, whose packets count as messages of this one. */
    public Pipe counting(Pipe other) {
        return new CountingPipe(other, this);
    }

    /** Lets the next message skip the queue. An empty packet makes the peer drop one that it has in part. */
    public void dropUnsent() {
        if (hasUnsent()) {
            unsent.clear();
            unsent.add(ByteBuffer.allocate(0));
        }
    }

    /** Sends {@code header} and {@code body} as one message. */
    void send(WireWriter header, WireWriter body) {
        int length = header.lengthBytes() + body.lengthBytes();
        Packet packet = unsent.isEmpty() ? pipe.claim() : null;
        if (packet != null && length < packet.lengthBytes()) {
            join(packet.bytes().put(LAST), header, body);
            commit(1 + length);
        } else {
            unsent.add(join(ByteBuffer.allocate(length), header, body).flip());
            flush();
        }
    }

    private static ByteBuffer join(ByteBuffer target, WireWriter header, WireWriter body) {
        return target.put(header.array(), 0, header.lengthBytes()).put(body.array(), 0, body.lengthBytes());
    }

    public boolean hasUnsent() {
        return !unsent.isEmpty();
    }

    /** Tells whether a peer that is still there has had some messages, and would miss the rest. */
    boolean owesPeer() {
        return everSent && !hasLeft && pipe.endReason() == null && (hasUnsent() || !pipe.isFlushed());
    }

    /** Sends what is queued and fits, and returns whether there was any. */
    boolean flush() {
        boolean sent = false;
        while (!unsent.isEmpty()) {
            Packet packet = pipe.claim();
            if (packet == null) {
                break;
            }
            ByteBuffer message = unsent.element();
            int length = Math.min(message.remaining(), packet.lengthBytes() - 1);
            packet.bytes()
                    .put(length == message.remaining() ? LAST : CONTINUED)
                    .put(message.slice(message.position(), length));
            commit(1 + length);
            if (!message.position(message.position() + length).hasRemaining()) {
                unsent.remove();
            }
            sent = true;
        }
        return sent;
    }

    boolean hasPacket() {
        return pipe.peek() != null;
    }

    /** Reads the packet that is there, and returns its message if that was the last. It is valid until released. */
    @Nullable
    WireReader read() {
        ByteBuffer bytes = requireNonNull(pipe.peek()).bytes();
        MalformedMessageException.require(bytes.hasRemaining(), "a packet is empty");
        isWhole = bytes.get() == LAST;
        if (!bytes.hasRemaining()) {
            return null;
        }
        if (isWhole && partial.lengthBytes() == 0) {
            return reader.reset(bytes);
        }
        partial.raw(bytes);
        return isWhole ? new WireReader(ByteBuffer.wrap(partial.array(), 0, partial.lengthBytes())) : null;
    }

    void release() {
        if (isWhole) {
            partial.clear();
        }
        pipe.release();
    }

    private void commit(int lengthBytes) {
        pipe.commit(lengthBytes);
        everSent = true;
    }

    @Nullable
    String endReason() {
        return pipe.endReason();
    }
}
