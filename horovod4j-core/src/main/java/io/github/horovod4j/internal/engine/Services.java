package io.github.horovod4j.internal.engine;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.health.HeartbeatMonitor;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The services that a rank runs. Any thread may add and remove them. With none, a step costs one read. */
final class Services {
    private record Entry(Port port, Service service) {}

    private final HeartbeatMonitor heartbeats;
    private volatile List<Entry> entries = List.of();
    private boolean movedSinceTick;

    Services(HeartbeatMonitor heartbeats) {
        this.heartbeats = heartbeats;
    }

    synchronized void add(Port port, Service service) {
        entries = Stream.concat(entries.stream(), Stream.of(new Entry(port, service)))
                .toList();
    }

    synchronized void remove(Port port) {
        entries = entries.stream().filter(entry -> !entry.port.equals(port)).toList();
    }

    boolean isEmpty() {
        return entries.isEmpty();
    }

    Optional<String> anyName() {
        return entries.stream().map(entry -> entry.port.name()).findFirst();
    }

    boolean step(long nowNanos) {
        boolean moved = false;
        for (Entry entry : entries) {
            moved |= entry.service.step(nowNanos);
        }
        movedSinceTick |= moved;
        return moved;
    }

    boolean hasDataToMove() {
        for (Entry entry : entries) {
            if (entry.service.hasDataToMove()) {
                return true;
            }
        }
        return false;
    }

    void tick(long nowNanos) {
        if (movedSinceTick) {
            heartbeats.noteProgress(nowNanos);
        }
        movedSinceTick = false;
        for (Entry entry : entries) {
            if (entry.service.needsPeers()) {
                entry.port.checkPeers(nowNanos);
            }
            entry.service.tick(nowNanos);
        }
    }

    void fail(JobFailedException failure) {
        entries.forEach(entry -> entry.port.failPending(failure));
    }
}
