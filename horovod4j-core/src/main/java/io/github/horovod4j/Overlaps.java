package io.github.horovod4j;

import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;

/** Refuses calls whose results would be written over memory that the same call still has to read or write. */
final class Overlaps {
    private record Use(Storage storage, boolean written) {}

    private Overlaps() {}

    /** An output may be its own input only where {@code inPlaceAllowed}. */
    static void check(List<Tensor> inputs, List<Tensor> outputs, boolean inPlaceAllowed) {
        IdentityHashMap<Object, List<Use>> byOrigin = new IdentityHashMap<>();
        for (int part = 0; part < inputs.size(); part++) {
            Storage input = Storage.of(inputs.get(part));
            Storage output = Storage.of(outputs.get(part));
            add(byOrigin, new Use(output, true));
            if (!inPlaceAllowed || !input.coincides(output)) {
                add(byOrigin, new Use(input, false));
            }
        }
        byOrigin.values().forEach(Overlaps::checkApart);
    }

    private static void add(IdentityHashMap<Object, List<Use>> byOrigin, Use use) {
        if (use.storage.memory().length() > 0) {
            byOrigin.computeIfAbsent(use.storage.origin(), origin -> new ArrayList<>(1))
                    .add(use);
        }
    }

    private static void checkApart(List<Use> uses) {
        uses.sort(Comparator.comparingLong(use -> use.storage.startBytes()));
        long usedUntil = 0;
        long writtenUntil = 0;
        for (Use use : uses) {
            if (use.storage.startBytes() < (use.written ? usedUntil : writtenUntil)) {
                throw new Refusal("a result would be written over another of its tensors. List a tensor once, and "
                        + "give an output memory of its own");
            }
            usedUntil = Math.max(usedUntil, use.storage.endBytes());
            writtenUntil = use.written ? use.storage.endBytes() : writtenUntil;
        }
    }
}
