package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.wire.WireReader;
import io.github.horovod4j.internal.wire.WireWriter;
import org.jspecify.annotations.Nullable;

/**
 * What a run of ranks has to say about one operation. The verdict that comes back is the vote of all ranks.
 *
 * @param topic what the run's first rank called
 * @param dissent what every rank called, if they differ; else null
 * @param inline whether all these ranks are willing to finish within the negotiation
 * @param payload the data that rides along for that, if these ranks have any to give
 */
record Vote(
        Topic topic,
        @Nullable Dissent dissent,
        boolean inline,
        @Nullable Packet payload) {
    private static final int HAS_DISSENT = 1;
    private static final int INLINE = 2;
    private static final int HAS_PAYLOAD = 4;

    static Vote read(WireReader in, TopicCache.Reader topics, Payloads payloads) {
        Topic topic = topics.read(in);
        int flags = in.number(HAS_DISSENT | INLINE | HAS_PAYLOAD);
        return new Vote(
                topic,
                (flags & HAS_DISSENT) == 0 ? null : Dissent.read(in),
                (flags & INLINE) != 0,
                (flags & HAS_PAYLOAD) == 0 ? null : payloads.read(in));
    }

    void write(WireWriter out, TopicCache.Writer topics) {
        topics.write(topic, out);
        out.number((dissent == null ? 0 : HAS_DISSENT) | (inline ? INLINE : 0) | (payload == null ? 0 : HAS_PAYLOAD));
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

    /** Tells whether these ranks, taken alone, could run the operation. */
    boolean isUnanimous() {
        return dissent == null && signature().collective() != Collective.REFUSED;
    }

    /** Returns what each rank of {@code voters}, whose vote this is, called. */
    Dissent stances(Tree.Run voters) {
        return dissent == null ? Dissent.of(signature(), voters.ranks()) : dissent;
    }
}
