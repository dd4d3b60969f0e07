package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs small operations inside the negotiation, so that they need no second exchange. Their data rides on the votes and
 * is reduced in scratch packets. A tensor is written only after the verdict, so a mismatch leaves it untouched.
 */
final class Payloads {
    private final Tree tree;
    private final Reducers reducers;
    private final int limitBytes;
    private final boolean mayReduce;
    private final Deque<Packet> spare = new ArrayDeque<>();

    Payloads(Tree tree, Reducers reducers, Negotiator.Rules rules) {
        this.tree = tree;
        this.reducers = reducers;
        limitBytes = rules.inlineBytes() / Math.max(1, Math.min(tree.size(), rules.treeWidth()) - 1);
        // A crown adds in rank order. A deeper tree adds its runs up first, which gives other bits.
        mayReduce = !rules.deterministic() || tree.size() <= rules.treeWidth();
    }

    /** Fills in this rank's vote, with its data if that is worth it. */
    void fillIn(Vote vote, Call call) {
        Signature signature = call.signature();
        vote.reset(call.topic(), tree.rank()).patienceNanos = call.patienceNanos();
        Extent extent = call.extent();
        if (extent != null) {
            vote.turnout = new Turnout(new BitSet(), List.of(extent));
        }
        vote.inline = signature.collective() == Collective.BARRIER || (call.isUrgent() && fits(signature));
        if (vote.inline && !signature.parts().isEmpty()) {
            vote.payload = pack(call);
        }
    }

    /** Tells whether a vote carries just what its call would, given whether its voters have data to give. */
    boolean isSound(Vote vote, boolean gives) {
        Signature signature = vote.topic().signature();
        Packet payload = vote.payload;
        if (signature.collective() == Collective.BARRIER) {
            return vote.inline && payload == null;
        }
        if (!vote.inline) {
            return payload == null;
        }
        return fits(signature)
                && (payload == null ? !gives : gives && payload.lengthBytes() == payloadBytes(signature));
    }

    private boolean fits(Signature signature) {
        boolean eligible = signature.isFusable()
                && signature.parts().size() == 1
                && (mayReduce || !signature.collective().reduces());
        return eligible && payloadBytes(signature) <= limitBytes;
    }

    private long payloadBytes(Signature signature) {
        return signature.collective().reduces()
                ? signature.parts().get(0).shape().elementCount()
                        * reducer(signature, tree.size()).partialBytes()
                : signature.bytes();
    }

    private @Nullable Packet pack(Call call) {
        Signature signature = call.signature();
        if (!signature.collective().reduces() && signature.root() != tree.rank()) {
            return null;
        }
        Packet payload = take((int) payloadBytes(signature));
        if (signature.collective().reduces()) {
            reducer(signature, tree.size()).begin(call.input(0), 0, payload, count(signature));
        } else {
            payload.fill(call.input(0), 0, count(signature));
        }
        return payload;
    }

    Packet read(WireReader in) {
        Packet payload = take(in.number(limitBytes));
        in.raw(payload.bytes(), payload.lengthBytes());
        return payload;
    }

    /** Adds the payload of higher ranks to that of lower ones, with whom they agree. */
    void merge(Vote lower, Vote higher) {
        if (lower.payload == null) {
            lower.payload = higher.payload;
            higher.payload = null;
        } else if (higher.payload != null) {
            Signature signature = lower.topic().signature();
            reducer(signature, tree.size()).merge(lower.payload, higher.payload, count(signature));
        }
    }

    /** Writes the result that {@code payload} holds for all ranks into this rank's output. */
    void deliver(Call call, Packet payload) {
        Signature signature = call.signature();
        Memory output = call.output(0, signature.parts().get(0).shape().rows());
        if (signature.collective().reduces()) {
            reducer(signature, call.turnout().divisor(signature.formula(), tree.size()))
                    .finish(payload, count(signature), output, 0);
        } else if (signature.root() != tree.rank() || !output.equals(call.input(0))) {
            payload.copyTo(output, 0, count(signature));
        }
    }

    /** Takes back a vote's payload. */
    void drop(Vote vote) {
        if (vote.payload != null) {
            spare.push(vote.payload);
            vote.payload = null;
        }
    }

    private Packet take(int lengthBytes) {
        return (spare.isEmpty() ? Packet.onHeap(limitBytes) : spare.pop()).moveTo(0, lengthBytes);
    }

    private static int count(Signature signature) {
        return (int) signature.parts().get(0).shape().elementCount();
    }

    private Reducer reducer(Signature signature, int divisor) {
        return reducers.get(signature.parts().get(0).type(), signature.formula(), divisor);
    }
}
