package io.github.horovod4j.internal.controller;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.memory.NoInline;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The pipes on which this rank's controllers, and those who watch its health, exchange messages with other ranks. */
public final class ControlPipes {
    private static final int MAX_PACKETS_PER_TURN = 64;

    /** Whom a message is for. */
    public enum Kind {
        CONTROLLER,
        HEARTBEAT,
        PROBE,
        GOODBYE,
        EXITING,
        FAILURE;

        private static final List<Kind> ALL = List.of(values());
    }

    /** Gets what arrives. What it throws fails the job. */
    public interface Listener {
        void receive(Kind kind, int peer, WireReader message, long nowNanos);

        /** No more will come from a peer that has not {@linkplain ControlPipe#hasLeft left}. */
        void ended(int peer, String reason, long nowNanos);
    }

    private final Transport transport;
    private final Listener listener;
    private final @Nullable ControlPipe[] byRank;
    private final List<ControlPipe> open = new ArrayList<>();
    private final WireWriter header = new WireWriter();
    private final NoInline.Work<ControlPipe> receiver = this::receive;

    public ControlPipes(Transport transport, int size, Listener listener) {
        this.transport = transport;
        this.listener = listener;
        byRank = new ControlPipe[size];
    }

    /** Returns the pipe to a rank of the job, which it opens on first use. */
    public ControlPipe to(int rank) {
        ControlPipe pipe = byRank[rank];
        if (pipe == null) {
            pipe = new ControlPipe(rank, transport.open(rank, Transport.CONTROL_LANE));
            byRank[rank] = pipe;
            open.add(pipe);
        }
        return pipe;
    }

    /** Tells whether a pipe to a rank that has left ends, even if that rank never opened it. */
    public boolean doEnd() {
        return transport.backend() != Backend.MPI;
    }

    public List<ControlPipe> open() {
        return open;
    }

    /** Sends to the controller of a peer's pipeline. */
    public void send(int rank, int pipelineId, WireWriter message) {
        ControlPipe pipe = to(rank);
        pipe.sentCount++;
        pipe.send(header.clear().choice(Kind.CONTROLLER).number(pipelineId), message);
    }

    public void send(int rank, Kind kind, WireWriter message) {
        to(rank).send(header.clear().choice(kind), message);
    }

    /** Sends what is queued and hands on what has come. Returns whether anything moved. */
    public boolean exchange(long nowNanos) {
        boolean moved = false;
        for (int i = 0; i < open.size(); i++) {
            ControlPipe pipe = open.get(i);
            // Read before the packets, so that none can slip in between the last of them and the end.
            String endReason = pipe.endReason();
            if (pipe.hasPacket()) {
                moved = NoInline.call(receiver, pipe, nowNanos);
            } else if (endReason != null && !pipe.hasLeft) {
                listener.ended(pipe.peer, endReason, nowNanos);
            }
            moved |= pipe.flush();
        }
        return moved;
    }

    private boolean receive(ControlPipe pipe, long nowNanos) {
        pipe.heard(nowNanos);
        try {
            for (int packets = 0; packets < MAX_PACKETS_PER_TURN && pipe.hasPacket(); packets++) {
                WireReader message = pipe.read();
                if (message != null) {
                    Kind kind = message.choice(Kind.ALL);
                    pipe.receivedCount += kind == Kind.CONTROLLER ? 1 : 0;
                    listener.receive(kind, pipe.peer, message, nowNanos);
                }
                pipe.release();
            }
        } catch (MalformedMessageException e) {
            throw e.sentBy(pipe.peer);
        }
        return true;
    }

    /** Tells whether a message is waiting for room in a pipe that is in use. */
    public boolean hasUnsent() {
        for (int i = 0; i < open.size(); i++) {
            if (open.get(i).owesPeer()) {
                return true;
            }
        }
        return false;
    }

    /** Once the job has ended: sends what is queued, and makes room for peers that are leaving too. */
    public boolean drain() {
        boolean sent = false;
        for (ControlPipe pipe : open) {
            while (pipe.hasPacket()) {
                pipe.release();
            }
            sent |= pipe.flush();
        }
        return sent;
    }
}
