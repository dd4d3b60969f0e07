package io.github.horovod4j.internal.negotiation;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sorts ready calls into batches that can each travel as one tensor for each type. */
final class Fusion {
    private Fusion() {}

    private static final class Load<C extends Call> {
        private final List<C> calls = new ArrayList<>();
        private long bytes;

        boolean isKindOf(Call call) {
            C first = calls.get(0);
            return first.signature().fusesWith(call.signature())
                    && first.turnout().equals(call.turnout());
        }
    }

    /** Keeps the order within each kind. A call larger than the threshold is a batch of its own. */
    static <C extends Call> List<Batch<C>> plan(Iterable<C> ready, Policy policy) {
        List<Batch<C>> batches = new ArrayList<>();
        List<Load<C>> open = new ArrayList<>();
        for (C call : ready) {
            long bytes = call.topic().bytes();
            Load<C> load = ofKind(open, call);
            if (load == null || load.bytes + bytes > policy.fusionThresholdBytes()) {
                open.remove(load);
                load = new Load<>();
                batches.add(new Batch<>(load.calls, policy.tactic()));
                if (call.signature().isFusable()) {
                    open.add(load);
                }
            }
            load.calls.add(call);
            load.bytes += bytes;
        }
        return batches;
    }

    private static <C extends Call> @Nullable Load<C> ofKind(List<Load<C>> open, C call) {
        for (Load<C> load : open) {
            if (load.isKindOf(call)) {
                return load;
            }
        }
        return null;
    }
}
