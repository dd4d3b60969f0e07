package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.engine.Service;
import org.jspecify.annotations.Nullable;

/** One rank's part of a store, as the engine sees it. */
final class StoreService implements Service {
    private final StoreClient client;
    private final @Nullable StoreServer server;
    private boolean connected;
    private volatile boolean allFinished;

    StoreService(StoreClient client, @Nullable StoreServer server) {
        this.client = client;
        this.server = server;
    }

    void markAllFinished() {
        allFinished = true;
    }

    /** Lets the memory go once the engine has let go of this node, even if a user still holds a table. */
    void freeShards() {
        if (server != null) {
            server.freeShards();
        }
    }

    @Override
    public boolean step(long nowNanos) {
        if (!connected) {
            connected = true;
            client.connect();
            if (server != null) {
                server.connect();
            }
        }
        boolean moved = client.step();
        return (server != null && server.step(nowNanos)) || moved;
    }

    @Override
    public void tick(long nowNanos) {
        if (server != null) {
            server.tick(nowNanos);
        }
    }

    @Override
    public boolean hasDataToMove() {
        return client.hasDataToMove();
    }

    @Override
    public boolean needsPeers() {
        return !allFinished;
    }
}
