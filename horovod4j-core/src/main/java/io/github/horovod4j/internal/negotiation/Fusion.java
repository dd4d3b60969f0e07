package io.github.horovod4j.internal.negotiation;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sorts ready calls into batches that can each travel as one tensor for each type. */
final class Fusion {
    private Fusion() {}

    private static final class Batch<C extends Call> {
        private final List<C> calls = new ArrayList<>();
        private long bytes;

        boolean isKindOf(Call call) {
            C first = calls.get(0);
            return first.signature().fusesWith(call.signature())
                    && first.turnout().equals(call.turnout());
        }
    }

    /** Keeps the order within each kind. A call larger than the threshold is a batch of its own. */
    static <C extends Call> List<List<C>> plan(List<C> ready, long thresholdBytes) {
        List<List<C>> batches = new ArrayList<>();
        List<Batch<C>> open = new ArrayList<>();
        for (C call : ready) {
            long bytes = call.topic().bytes();
            Batch<C> batch = ofKind(open, call);
            if (batch == null || batch.bytes + bytes > thresholdBytes) {
                open.remove(batch);
                batch = new Batch<>();
                batches.add(batch.calls);
                if (call.signature().isFusable()) {
                    open.add(batch);
                }
            }
            batch.calls.add(call);
            batch.bytes += bytes;
        }
        return batches;
    }

    private static <C extends Call> @Nullable Batch<C> ofKind(List<Batch<C>> open, C call) {
        for (Batch<C> batch : open) {
            if (batch.isKindOf(call)) {
                return batch;
            }
        }
        return null;
    }
}
