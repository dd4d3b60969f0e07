package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The pipelines that the engine serves. It advances only the active ones, so those that are not in use cost nothing.
 */
final class Pipelines {
    /** A message for a pipeline that this rank has yet to make. */
    private record Early(int sender, WireReader message) {}

    private final ControlPipes controlPipes;
    private final Map<Pipeline.Key, Pipeline> byKey = new LinkedHashMap<>();
    private final Map<Pipeline.Key, List<Early>> earlyByKey = new HashMap<>();
    private final List<Pipeline> active = new ArrayList<>();

    /** Sets are attached in order, so an earlier one that is not here has been removed too. */
    private int lastRemovedSetId;

    private @Nullable Pipeline latest;

    Pipelines(ControlPipes controlPipes) {
        this.controlPipes = controlPipes;
    }

    Collection<Pipeline> all() {
        return byKey.values();
    }

    /** Has a pipeline advanced from now on, for as long as it has something to do. */
    void activate(Pipeline pipeline, long nowNanos) {
        if (!pipeline.isActive) {
            pipeline.isActive = true;
            active.add(pipeline);
        }
        if (!pipeline.isAttached) {
            attach(pipeline, nowNanos);
        }
    }

    private void attach(Pipeline pipeline, long nowNanos) {
        pipeline.isAttached = true;
        byKey.put(pipeline.key, pipeline);
        pipeline.neighbours().forEach(controlPipes::to);
        for (Early early : Objects.requireNonNullElse(earlyByKey.remove(pipeline.key), List.<Early>of())) {
            try {
                pipeline.receive(early.sender, early.message, nowNanos);
            } catch (MalformedMessageException e) {
                throw e.sentBy(early.sender);
            }
        }
    }

    void remove(ProcessSetState set) {
        lastRemovedSetId = Math.max(lastRemovedSetId, set.id());
        latest = null;
        active.removeIf(pipeline -> pipeline.processSetId() == set.id());
        set.pipelines().forEach(pipeline -> byKey.remove(pipeline.key));
        earlyByKey.keySet().removeIf(key -> key.processSetId() == set.id());
    }

    void receive(int sender, WireReader message, long nowNanos) {
        int id = message.number(Integer.MAX_VALUE);
        if (latest == null || latest.key.isPair() || latest.key.toWire() != id) {
            latest = byKey.get(Pipeline.Key.fromWire(id, sender));
        }
        if (latest != null) {
            activate(latest, nowNanos);
            latest.receive(sender, message, nowNanos);
        } else if (id / 2 > lastRemovedSetId || byKey.containsKey(new Pipeline.Key(id / 2, Pipeline.Key.ALL))) {
            earlyByKey
                    .computeIfAbsent(Pipeline.Key.fromWire(id, sender), first -> new ArrayList<>())
                    .add(new Early(sender, message.rest()));
        }
    }

    /** Returns whether any data moved. */
    boolean advance(long nowNanos) {
        boolean moved = false;
        for (int i = active.size() - 1; i >= 0; i--) {
            Pipeline pipeline = active.get(i);
            moved |= pipeline.advance(nowNanos);
            if (!pipeline.hasDataToMove()) {
                pipeline.isActive = false;
                active.remove(i);
            }
        }
        return moved;
    }

    /** Tells, between steps, whether any has. */
    boolean hasDataToMove() {
        return !active.isEmpty();
    }

    long nanosUntilDue(long nowNanos) {
        long nanos = Long.MAX_VALUE;
        for (Pipeline pipeline : active) {
            nanos = Math.min(nanos, pipeline.nanosUntilDue(nowNanos));
        }
        return nanos;
    }
}
