package io.github.horovod4j.internal.algorithm;

import java.util.List;

/**
 * An algorithm: one rank's part in a collective, as a sequence of stages. The hops of a stage advance side by side, so
 * no two of them may use one pipe in the same direction. Stages are made as they are reached.
 */
interface Schedule {
    /** Nothing to do, as when a rank is alone. */
    Schedule EMPTY = of(List.of());

    long stageCount();

    List<Hop> stage(long index);

    /** Returns a schedule of one stage. */
    static Schedule of(List<Hop> hops) {
        return new Schedule() {
            @Override
            public long stageCount() {
                return 1;
            }

            @Override
            public List<Hop> stage(long index) {
                return hops;
            }
        };
    }
}
