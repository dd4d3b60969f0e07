package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.wire.WireReader;
import io.github.horovod4j.internal.wire.WireWriter;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * What a run of ranks has to say about one operation. The verdict that comes back is the vote of all ranks.
 *
 * @param topic what the first of them to vote called
 * @param dissent what every rank called, if they differ; else null
 * @param inline whether all these ranks are willing to finish within the negotiation
 * @param payload the data that rides along for that, if these ranks have any to give
 */
record Vote(
        Topic topic,
        Turnout turnout,
        @Nullable Dissent dissent,
        boolean inline,
        @Nullable Packet payload) {
    private static final int HAS_TURNOUT = 1;
    private static final int HAS_DISSENT = 2;
    private static final int INLINE = 4;
    private static final int HAS_PAYLOAD = 8;

    static Vote read(WireReader in, TopicCache.Reader topics, Payloads payloads) {
        Topic topic = topics.read(in);
        int flags = in.number(HAS_TURNOUT | HAS_DISSENT | INLINE | HAS_PAYLOAD);
        return new Vote(
                topic,
                (flags & HAS_TURNOUT) == 0 ? Turnout.FULL : Turnout.read(in),
                (flags & HAS_DISSENT) == 0 ? null : Dissent.read(in),
                (flags & INLINE) != 0,
                (flags & HAS_PAYLOAD) == 0 ? null : payloads.read(in));
    }

    void write(WireWriter out, TopicCache.Writer topics) {
        topics.write(topic, out);
        out.number((turnout.isFull() ? 0 : HAS_TURNOUT)
                | (dissent == null ? 0 : HAS_DISSENT)
                | (inline ? INLINE : 0)
                | (payload == null ? 0 : HAS_PAYLOAD));
        if (!turnout.isFull()) {
            turnout.write(out);
        }
        if (dissent != null) {
            dissent.write(out);
        }
        if (payload != null) {
            out.bytes(payload.bytes());
        }
    }

    Signature signature() {
        return topic.signature();
    }

    /** Returns what each working rank of {@code voters}, whose vote this is, called. */
    Dissent stances(Tree.Run voters) {
        if (dissent != null) {
            return dissent;
        }
        BitSet working = voters.ranks();
        working.andNot(turnout.joined());
        return Dissent.of(signature(), working);
    }

    /** Returns the error of a verdict that is not to be carried out, or null. */
    @Nullable
    OperationFailedException failure(Members members) {
        if (dissent != null || signature().collective() == Collective.REFUSED) {
            return stances(new Tree.Run(0, members.size())).explain(topic.name(), members);
        }
        return turnout.isFull() ? null : turnout.objection(topic, members);
    }
}
