package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;
import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.engine.Port;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Sends a rank's calls to the servers. Those on one table go in the order that they were made. Pipes neither lose nor
 * repeat a packet, and nothing is ever sent again, so each piece applies exactly once.
 */
final class StoreClient {
    private static final int MAX_PACKETS_PER_TURN = 4;

    private static final class Running {
        final StoreCall call;
        final Completion request;
        int openLegs;
        boolean holdsTable = true;

        Running(StoreCall call, Completion request) {
            this.call = call;
            this.request = request;
        }
    }

    private record Question(long id, Leg leg, Running running) {}

    private final Port port;
    private final List<Integer> servers;
    private final List<ServerPipe> pipes = new ArrayList<>();
    private final Queue<Running> submitted = new ConcurrentLinkedQueue<>();

    /** For each table that a call holds, the calls that wait for it. */
    private final Map<Integer, Deque<Running>> waiting = new HashMap<>();

    private final Deque<Running> ready = new ArrayDeque<>();
    private final WireWriter header = new WireWriter();
    private @Nullable Running locking;
    private long nextId;
    private int transfersUnderWay;

    StoreClient(Port port, List<Integer> servers) {
        this.port = port;
        this.servers = servers;
    }

    void connect() {
        servers.forEach(server -> pipes.add(new ServerPipe(server, port.toServer(server))));
    }

    /** Any thread may call this. */
    Completion submit(StoreCall call) {
        Completion request = port.begin(call.description);
        submitted.add(new Running(call, request));
        port.wake();
        return request;
    }

    boolean hasDataToMove() {
        return transfersUnderWay > 0;
    }

    boolean step() {
        boolean moved = false;
        for (Running running = submitted.poll(); running != null; running = submitted.poll()) {
            Deque<Running> queue = waiting.putIfAbsent(running.call.table, new ArrayDeque<>());
            (queue == null ? ready : queue).add(running);
        }
        while (!ready.isEmpty() && (locking == null || locking.equals(ready.element()))) {
            startPhase(ready.remove());
            moved = true;
        }
        for (ServerPipe pipe : pipes) {
            moved |= pipe.send();
            moved |= pipe.receive();
        }
        return moved;
    }

    private void startPhase(Running running) {
        StoreCall.Manner manner = running.call.nextManner();
        locking = manner == StoreCall.Manner.LOCKING ? running : null;
        for (Leg leg : running.call.takePhase()) {
            running.openLegs++;
            transfersUnderWay += leg.verb() == Verb.MOVE ? 1 : 0;
            pipes.get(leg.server()).add(new Question(nextId++, leg, running));
        }
        if (manner == StoreCall.Manner.PLAIN && !running.call.hasPhases()) {
            passTableOn(running);
        }
        if (running.openLegs == 0) {
            endPhase(running);
        }
    }

    private void endPhase(Running running) {
        if (!running.call.hasPhases()) {
            passTableOn(running);
            port.end(running.request, running.call.failure);
        } else if (running.equals(locking)) {
            ready.addFirst(running);
        } else {
            ready.addLast(running);
        }
    }

    private void passTableOn(Running running) {
        if (running.holdsTable) {
            running.holdsTable = false;
            Running next = requireNonNull(waiting.get(running.call.table)).poll();
            if (next == null) {
                waiting.remove(running.call.table);
            } else {
                ready.add(next);
            }
        }
    }

    /** The pipe to one server, and what is under way on it. */
    private final class ServerPipe {
        private final int server;
        private final Pipe pipe;
        private final Deque<Question> unsent = new ArrayDeque<>();
        private final Map<Long, Question> unanswered = new HashMap<>();

        ServerPipe(int server, Pipe pipe) {
            this.server = server;
            this.pipe = pipe;
        }

        void add(Question question) {
            unsent.add(question);
            unanswered.put(question.id, question);
        }

        boolean send() {
            int sent = 0;
            for (; sent < MAX_PACKETS_PER_TURN && !unsent.isEmpty(); sent++) {
                Packet packet = pipe.claim();
                if (packet == null) {
                    break;
                }
                Question question = unsent.element();
                ByteBuffer bytes = packet.bytes();
                int start = bytes.position();
                header.clear().choice(question.leg.verb()).number(question.id).number(question.running.call.table);
                if (question.leg.ask(header, bytes)) {
                    unsent.remove();
                }
                pipe.commit(bytes.position() - start);
            }
            return sent > 0;
        }

        boolean receive() {
            int received = 0;
            for (; received < MAX_PACKETS_PER_TURN && !unanswered.isEmpty(); received++) {
                Packet packet = pipe.peek();
                if (packet == null) {
                    break;
                }
                try {
                    hear(packet.bytes());
                } catch (MalformedMessageException e) {
                    throw e.sentBy(server);
                }
                pipe.release();
            }
            return received > 0;
        }

        private void hear(ByteBuffer bytes) {
            WireReader in = new WireReader(bytes);
            Question question = unanswered.get(in.number());
            if (question == null) {
                throw new MalformedMessageException("it answers no question");
            }
            StoreCall call = question.running.call;
            boolean refused = in.flag();
            if (refused) {
                int rank = in.number(SettingTable.MAX_RANKS);
                String message = "Cannot run " + call.description + ": " + in.text() + ".";
                call.failure = call.failure == null ? new OperationFailedException(rank, message, null) : call.failure;
            }
            if (refused || question.leg.hear(bytes)) {
                require(!question.equals(unsent.peek()), "it answers a question that has not ended");
                unanswered.remove(question.id);
                transfersUnderWay -= question.leg.verb() == Verb.MOVE ? 1 : 0;
                if (--question.running.openLegs == 0) {
                    endPhase(question.running);
                }
            }
        }
    }
}
