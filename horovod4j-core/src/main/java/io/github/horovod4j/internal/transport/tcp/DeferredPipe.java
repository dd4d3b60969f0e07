package io.github.horovod4j.internal.transport.tcp;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import org.jspecify.annotations.Nullable;

/** A pipe that is both full and empty until its connection is made. */
final class DeferredPipe implements Pipe {
    private @Nullable Pipe connected;
    private @Nullable String failure;

    void connect(Pipe pipe) {
        connected = pipe;
    }

    void fail(String reason) {
        failure = reason;
    }

    boolean isConnected() {
        return connected != null;
    }

    @Override
    public @Nullable Packet claim() {
        return connected == null ? null : connected.claim();
    }

    @Override
    public void commit(int lengthBytes) {
        requireNonNull(connected).commit(lengthBytes);
    }

    @Override
    public boolean isFlushed() {
        return connected == null || connected.isFlushed();
    }

    @Override
    public @Nullable Packet peek() {
        return connected == null ? null : connected.peek();
    }

    @Override
    public void release() {
        requireNonNull(connected).release();
    }

    @Override
    public @Nullable String endReason() {
        return connected == null ? failure : connected.endReason();
    }
}
