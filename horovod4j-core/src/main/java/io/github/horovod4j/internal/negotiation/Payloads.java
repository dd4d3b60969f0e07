package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.wire.WireReader;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Runs small operations inside the negotiation, so that they need no second exchange. Their data rides on the votes and
 * is reduced in scratch packets. A tensor is written only after the verdict, so a mismatch leaves it untouched.
 */
final class Payloads {
    private final Tree tree;
    private final Reducers reducers;
    private final int limitBytes;
    private final Deque<Packet> spare = new ArrayDeque<>();

    Payloads(Tree tree, Reducers reducers, int limitBytes) {
        this.tree = tree;
        this.reducers = reducers;
        this.limitBytes = limitBytes;
    }

    /** Returns this rank's vote, with its data if that is worth it. */
    Vote voteFor(Call call) {
        Signature signature = call.signature();
        Topic topic = new Topic(call.name(), signature);
        long count = signature.shape().elementCount();
        boolean reduces = signature.collective() == Collective.ALLREDUCE;
        long bytes = reduces ? count * reducer(signature).partialBytes() : signature.bytes();
        boolean inline = count == 0 || (call.isUrgent() && bytes <= limitBytes);
        if (!inline || count == 0 || (!reduces && signature.root() != tree.rank())) {
            return new Vote(topic, null, inline, null);
        }
        Packet payload = take((int) bytes);
        if (reduces) {
            reducer(signature).begin(call.data(), 0, payload, (int) count);
        } else {
            payload.fill(call.data(), 0, (int) count);
        }
        return new Vote(topic, null, true, payload);
    }

    Packet read(WireReader in) {
        Packet payload = take(in.number(limitBytes));
        in.raw(payload.bytes(), payload.lengthBytes());
        return payload;
    }

    /** Joins the payloads of two runs that agree, the lower ranks' first. Both are used up. */
    @Nullable
    Packet merge(Signature signature, @Nullable Packet lower, @Nullable Packet higher) {
        if (lower == null || higher == null) {
            return lower == null ? higher : lower;
        }
        reducer(signature).merge(lower, higher, (int) signature.shape().elementCount());
        recycle(higher);
        return lower;
    }

    /** Writes the result that {@code payload} holds for all ranks into this rank's tensor. */
    void deliver(Call call, Packet payload) {
        Signature signature = call.signature();
        int count = (int) signature.shape().elementCount();
        if (signature.collective() == Collective.ALLREDUCE) {
            reducer(signature).finish(payload, count, tree.size(), call.data());
        } else if (signature.root() != tree.rank()) {
            payload.copyTo(call.data(), 0, count);
        }
    }

    void recycle(@Nullable Packet payload) {
        if (payload != null) {
            spare.push(payload);
        }
    }

    private Packet take(int lengthBytes) {
        return (spare.isEmpty() ? Packet.onHeap(limitBytes) : spare.pop()).moveTo(0, lengthBytes);
    }

    private Reducer reducer(Signature signature) {
        return reducers.get(signature.type(), signature.op());
    }
}
