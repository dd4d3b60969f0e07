package io.github.horovod4j.internal.exec;

import io.github.horovod4j.internal.transport.Pipe;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** A pipeline's pipes for tensors. They have a lane of their own, so process sets never hold each other up. */
public final class DataPipes {
    private final IntFunction<Pipe> opener;
    private final @Nullable Pipe[] byRank;
    private final List<Pipe> opened = new ArrayList<>();

    public DataPipes(int size, IntFunction<Pipe> opener) {
        this.opener = opener;
        byRank = new Pipe[size];
    }

    /** Connects on first use. */
    public Pipe to(int peer) {
        Pipe pipe = byRank[peer];
        if (pipe == null) {
            pipe = opener.apply(peer);
            byRank[peer] = pipe;
            opened.add(pipe);
        }
        return pipe;
    }

    boolean areFlushed() {
        for (int i = 0; i < opened.size(); i++) {
            if (!opened.get(i).isFlushed()) {
                return false;
            }
        }
        return true;
    }
}
