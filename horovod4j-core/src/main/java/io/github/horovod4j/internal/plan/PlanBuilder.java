package io.github.horovod4j.internal.plan;

import static io.github.horovod4j.internal.plan.Topology.NOBODY;

import io.github.horovod4j.internal.exec.Plan;
import io.github.horovod4j.internal.exec.Step;
import io.github.horovod4j.internal.exec.Step.Buffer;
import io.github.horovod4j.internal.exec.Step.Primitive;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** Collects a plan's phases. Its verbs are all that an algorithm is written in. Any peer may be nobody. */
final class PlanBuilder {
    final Topology topology;
    final PlanKey key;
    final Range all;

    private final List<List<Step[]>> channels = new ArrayList<>();
    private final BitSet peers = new BitSet();
    private int stepCount;
    private int scratchElements;
    private int readBackElements;

    private PlanBuilder(Topology topology, PlanKey key) {
        this.topology = topology;
        this.key = key;
        all = new Range(0, key.elements());
        newChannel();
    }

    static Plan build(Topology topology, PlanKey key) {
        PlanBuilder plan = new PlanBuilder(topology, key);
        key.algorithm().addSteps(plan);
        plan.channels.removeIf(List::isEmpty);
        Step[][][] channels = new Step[plan.channels.size()][][];
        Arrays.setAll(channels, channel -> plan.channels.get(channel).toArray(new Step[0][]));
        return new Plan(
                channels, plan.peers.stream().toArray(), plan.stepCount, plan.scratchElements, plan.readBackElements);
    }

    /** Lets the phases that follow run beside those so far. */
    void newChannel() {
        channels.add(new ArrayList<>());
    }

    /** Adds steps that run side by side, once the phase before has ended. Those of no elements are left out. */
    void phase(Step... steps) {
        List<Step> kept = new ArrayList<>(steps.length);
        for (Step step : steps) {
            if (step.start() < step.end()) {
                kept.add(step);
                note(step.from());
                note(step.to());
            }
        }
        if (!kept.isEmpty()) {
            channels.get(channels.size() - 1).add(kept.toArray(new Step[0]));
            stepCount += kept.size();
        }
    }

    private void note(int[] ranks) {
        for (int rank : ranks) {
            peers.set(rank);
        }
    }

    /** Says that results are sent on from the output, within blocks of this length. */
    void readsBack(int blockElements) {
        readBackElements = blockElements;
    }

    /** Returns {@code others} and then {@code peer}, unless it is nobody. */
    static int[] peers(int peer, int... others) {
        if (peer == NOBODY) {
            return others;
        }
        int[] both = Arrays.copyOf(others, others.length + 1);
        both[others.length] = peer;
        return both;
    }

    /** Sends a range of a buffer. */
    Step send(Buffer buffer, Range range, int to) {
        return copySend(buffer, 0, buffer, to == NOBODY ? Range.EMPTY : range, peers(to));
    }

    /** Fills a range of the target from the source, whose first element belongs at {@code offset}, and sends it on. */
    Step copySend(Buffer source, long offset, Buffer target, Range range, int... to) {
        return new Step(
                Primitive.COPY_SEND,
                peers(NOBODY),
                to,
                range.start(),
                range.end(),
                packetElements(target),
                source,
                target,
                offset,
                0);
    }

    /** Keeps what comes in and sends it on. With nobody to receive from, it sends what is there. */
    Step recvCopySend(int from, Buffer target, Range range, int... to) {
        return from == NOBODY
                ? copySend(target, 0, target, to.length == 0 ? Range.EMPTY : range, to)
                : new Step(
                        Primitive.RECV_COPY_SEND,
                        peers(from),
                        to,
                        range.start(),
                        range.end(),
                        packetElements(target),
                        target,
                        target,
                        0,
                        0);
    }

    private int packetElements(Buffer buffer) {
        return buffer == Buffer.STATUS ? topology.tuning().data().slotBytes() / Integer.BYTES : key.packetElements();
    }

    /** Adds this rank's elements to the partials that come in, if any do, and sends those on. */
    Step reduceSend(int[] from, Range range, int to) {
        return step(Primitive.RECV_REDUCE_SEND, from, range, peers(to), 0, 0);
    }

    /** Adds this rank's elements last of all, keeps the result, and sends it on. */
    Step reduceCopySend(int[] from, Range range, int... to) {
        return step(Primitive.RECV_REDUCE_COPY_SEND, from, range, to, 0, 0);
    }

    /** Works on a range of the {@code block} whose partials the scratch holds. */
    Step onScratch(Primitive primitive, int from, Range block, Range range, int to) {
        scratchElements = Math.max(scratchElements, (int) block.length());
        return step(primitive, peers(from), range, peers(to), block.start(), 0);
    }

    Step step(Primitive primitive, int[] from, Range range, int[] to, long offset, int level) {
        return new Step(
                primitive,
                from,
                to,
                range.start(),
                range.end(),
                key.packetElements(),
                Buffer.INPUT,
                Buffer.OUTPUT,
                offset,
                level);
    }
}
