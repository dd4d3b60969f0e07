package io.github.horovod4j.internal.negotiation;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sorts ready calls into batches that can each travel as one tensor. */
final class Fusion {
    private Fusion() {}

    private static final class OpenBatch<C> {
        private final Signature kind;
        private final List<C> calls = new ArrayList<>();
        private long bytes;

        OpenBatch(Signature kind) {
            this.kind = kind;
        }
    }

    /** Keeps the order within each kind. A tensor larger than the threshold is a batch of its own. */
    static <C extends Call> List<List<C>> plan(Collection<C> ready, long thresholdBytes) {
        List<List<C>> batches = new ArrayList<>();
        List<OpenBatch<C>> open = new ArrayList<>();
        for (C call : ready) {
            Signature signature = call.signature();
            OpenBatch<C> batch = ofKind(open, signature);
            if (batch == null || batch.bytes + signature.bytes() > thresholdBytes) {
                open.remove(batch);
                batch = new OpenBatch<>(signature);
                open.add(batch);
                batches.add(batch.calls);
            }
            batch.calls.add(call);
            batch.bytes += signature.bytes();
        }
        return batches;
    }

    private static <C> @Nullable OpenBatch<C> ofKind(List<OpenBatch<C>> open, Signature signature) {
        for (OpenBatch<C> batch : open) {
            if (batch.kind.fusesWith(signature)) {
                return batch;
            }
        }
        return null;
    }
}
