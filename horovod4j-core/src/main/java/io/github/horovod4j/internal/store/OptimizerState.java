package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.training.AdaGrad;
import io.github.horovod4j.training.Adam;
import io.github.horovod4j.training.Sgd;
import java.util.List;
import java.util.stream.Stream;

/** What a table's optimizer remembers besides its slots' values: its count of steps, and the names of the slots. */
public record OptimizerState(long steps, List<String> slots) {
    /** The slots of all rules. */
    public static final List<String> KNOWN_SLOTS = Stream.of(Sgd.of(0).withMomentum(0.5), Adam.of(0), AdaGrad.of(0))
            .flatMap(rule -> rule.slotNames().stream())
            .toList();

    static OptimizerState read(WireReader in) {
        long steps = in.number();
        require(steps >= 0, "it counts steps below zero");
        return new OptimizerState(
                steps,
                Stream.generate(in::text).limit(in.number(KNOWN_SLOTS.size())).toList());
    }

    void write(WireWriter out) {
        out.number(steps).number(slots.size());
        slots.forEach(out::text);
    }
}
