package io.github.horovod4j.internal.controller;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import org.jspecify.annotations.Nullable;

/** A pipe whose packets can set a rank to work, and so count with the messages of its peer's control pipe. */
record CountingPipe(Pipe pipe, ControlPipe counts) implements Pipe {
    @Override
    public @Nullable Packet claim() {
        return pipe.claim();
    }

    @Override
    public void commit(int lengthBytes) {
        counts.sentCount++;
        pipe.commit(lengthBytes);
    }

    @Override
    public boolean isFlushed() {
        return pipe.isFlushed();
    }

    @Override
    public @Nullable Packet peek() {
        return pipe.peek();
    }

    @Override
    public void release() {
        counts.receivedCount++;
        pipe.release();
    }

    @Override
    public @Nullable String endReason() {
        return pipe.endReason();
    }
}
