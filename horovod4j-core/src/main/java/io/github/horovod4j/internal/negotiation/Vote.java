package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * What a run of ranks has to say about one operation. The verdict that comes back is the vote of all ranks. A vote is
 * filled in again and again, so that agreeing allocates nothing.
 */
final class Vote {
    private static final int HAS_TURNOUT = 1;
    private static final int HAS_DISSENT = 2;
    private static final int INLINE = 4;
    private static final int HAS_PAYLOAD = 8;
    private static final int HAS_PATIENCE = 16;
    private static final int ALL_FLAGS = 31;

    /** What the first of these ranks called. */
    private Topic topic;

    Turnout turnout = Turnout.FULL;

    /** What every rank called, if they differ. */
    @Nullable
    Dissent dissent;

    /** Whether all these ranks are willing to finish within the negotiation. */
    boolean inline;

    /** The data that rides along for that, if these ranks have any to give. */
    @Nullable
    Packet payload;

    /** The longest that any of them means to wait. */
    long patienceNanos;

    /** Which of them was ready last. */
    int lastRank;

    long arrivedNanos;

    Vote(Topic topic) {
        this.topic = topic;
    }

    /** Becomes the vote of one rank, with nothing to add to its topic. */
    @SuppressWarnings("ReferenceEquality")
    Vote reset(Topic newTopic, int rank) {
        // Storing a reference in a long-lived object costs a fence in the default collector, so it is worth a test.
        if (topic != newTopic) {
            topic = newTopic;
        }
        if (turnout != Turnout.FULL) {
            turnout = Turnout.FULL;
        }
        dissent = null;
        inline = false;
        payload = null;
        patienceNanos = 0;
        lastRank = rank;
        return this;
    }

    /** Reads what follows the topic in a communicator of {@code size} ranks. */
    Vote read(Topic newTopic, WireReader in, Payloads payloads, int size) {
        reset(newTopic, in.number(size - 1));
        int flags = in.number(ALL_FLAGS);
        inline = (flags & INLINE) != 0;
        if ((flags & HAS_TURNOUT) != 0) {
            turnout = Turnout.read(in);
        }
        if ((flags & HAS_DISSENT) != 0) {
            dissent = Dissent.read(in);
        }
        if ((flags & HAS_PATIENCE) != 0) {
            patienceNanos = in.number();
        }
        if ((flags & HAS_PAYLOAD) != 0) {
            payload = payloads.read(in);
        }
        return this;
    }

    void write(WireWriter out, TopicCache.Writer topics) {
        topics.write(topic, out);
        out.number(lastRank)
                .number((turnout.isFull() ? 0 : HAS_TURNOUT)
                        | (dissent == null ? 0 : HAS_DISSENT)
                        | (inline ? INLINE : 0)
                        | (patienceNanos == 0 ? 0 : HAS_PATIENCE)
                        | (payload == null ? 0 : HAS_PAYLOAD));
        if (!turnout.isFull()) {
            turnout.write(out);
        }
        if (dissent != null) {
            dissent.write(out);
        }
        if (patienceNanos != 0) {
            out.number(patienceNanos);
        }
        if (payload != null) {
            out.bytes(payload.bytes());
        }
    }

    Topic topic() {
        return topic;
    }

    /** Returns what each working rank of {@code voters}, whose vote this is, called. */
    Dissent stances(Tree.Run voters) {
        if (dissent != null) {
            return dissent;
        }
        BitSet working = voters.ranks();
        working.andNot(turnout.joined());
        return Dissent.of(topic.signature(), working);
    }

    /** Returns the error of a verdict that is not to be carried out, or null. */
    @Nullable
    OperationFailedException failure(Members members) {
        if (dissent != null || topic.signature().collective() == Collective.REFUSED) {
            return stances(new Tree.Run(0, members.size())).explain(topic.name(), members);
        }
        return turnout.isFull() ? null : turnout.objection(topic, members);
    }
}
