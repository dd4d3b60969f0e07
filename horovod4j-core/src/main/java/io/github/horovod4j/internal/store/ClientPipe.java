package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.ArrayDeque;
import java.util.Deque;

/** A server's end of one client's pipe. It takes no question while an answer is owed, which holds the client back. */
final class ClientPipe {
    /** Leaves room in the smallest packet, at three bytes a char. */
    static final int MAX_TEXT_CHARS = 4000;

    final int rank;
    final Pipe pipe;
    private final Deque<WireWriter> owed = new ArrayDeque<>();

    ClientPipe(int rank, Pipe pipe) {
        this.rank = rank;
        this.pipe = pipe;
    }

    static String shortened(String text) {
        return Words.shortened(text, MAX_TEXT_CHARS);
    }

    /** Returns the start of an answer that is no refusal. */
    static WireWriter consent(long id) {
        return new WireWriter().number(id).flag(false);
    }

    /** Queues an answer, and returns it so that a body can be added. */
    WireWriter answer(long id) {
        owed.add(consent(id));
        return owed.getLast();
    }

    void refuse(long id, int culprit, String why) {
        owed.add(new WireWriter().number(id).flag(true).number(culprit).text(shortened(why)));
    }

    boolean isOwed() {
        return !owed.isEmpty();
    }

    boolean flush() {
        boolean sent = false;
        for (Packet packet; isOwed() && (packet = pipe.claim()) != null; sent = true) {
            WireWriter answer = owed.remove();
            packet.bytes().put(answer.array(), 0, answer.lengthBytes());
            pipe.commit(answer.lengthBytes());
        }
        return sent;
    }
}
