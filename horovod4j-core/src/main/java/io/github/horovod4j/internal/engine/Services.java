package io.github.horovod4j.internal.engine;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.health.HeartbeatMonitor;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/** The open ports of a rank, with their services. Any thread may add and remove them. With none, a step is one read. */
final class Services {
    final List<Port> ports = new CopyOnWriteArrayList<>();

    private final HeartbeatMonitor heartbeats;
    private boolean movedSinceTick;

    Services(HeartbeatMonitor heartbeats) {
        this.heartbeats = heartbeats;
    }

    boolean isEmpty() {
        return ports.isEmpty();
    }

    Optional<String> anyName() {
        return ports.stream().map(port -> port.name).findFirst();
    }

    boolean step(long nowNanos) {
        boolean moved = false;
        for (Port port : ports) {
            for (Service service : port.services) {
                moved |= service.step(nowNanos);
            }
        }
        movedSinceTick |= moved;
        return moved;
    }

    boolean hasDataToMove() {
        for (Port port : ports) {
            for (Service service : port.services) {
                if (service.hasDataToMove()) {
                    return true;
                }
            }
        }
        return false;
    }

    void tick(long nowNanos) {
        if (movedSinceTick) {
            heartbeats.noteProgress(nowNanos);
        }
        movedSinceTick = false;
        ports.forEach(port -> port.tick(nowNanos));
    }

    void fail(JobFailedException failure) {
        ports.forEach(port -> port.failPending(failure));
    }
}
