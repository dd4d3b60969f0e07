package io.github.horovod4j.jna.linux;

import io.github.horovod4j.internal.bootstrap.spi.AffinityProvider;
import java.util.BitSet;
import java.util.Optional;

/** Thread affinity through {@code sched_setaffinity}. */
public final class LinuxAffinity implements AffinityProvider {
    private static final int CALLING_THREAD = 0;

    @Override
    public Optional<String> obstacle() {
        return Libc.OBSTACLE;
    }

    @Override
    public void confineThisThread(BitSet cores) {
        long[] mask = cores.toLongArray();
        try {
            Libc.schedSetaffinity(CALLING_THREAD, (long) mask.length * Long.BYTES, mask);
        } catch (RuntimeException refused) {
            throw new IllegalStateException(
                    "The kernel will not run " + Thread.currentThread().getName() + " on cores " + cores
                            + ". Unset HOROVOD_THREAD_AFFINITY if this sandbox forbids pinning.",
                    refused);
        }
    }
}
