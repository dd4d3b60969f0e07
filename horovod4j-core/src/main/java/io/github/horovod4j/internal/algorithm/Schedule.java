package io.github.horovod4j.internal.algorithm;

import java.util.List;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * An algorithm: one rank's part in a collective, as a sequence of stages. The steps of a stage advance side by side, so
 * no two of them may use one pipe in the same direction. A stage is made only when the one before has ended.
 */
interface Schedule {
    /** Returns the next stage, or null after the last. */
    @Nullable
    List<Step> nextStage();

    /** Returns a schedule of one stage. */
    static Schedule of(Step... steps) {
        return stages(1, index -> List.of(steps));
    }

    static Schedule stages(long count, LongFunction<List<Step>> stage) {
        return new Schedule() {
            private long next;

            @Override
            public @Nullable List<Step> nextStage() {
                return next == count ? null : stage.apply(next++);
            }
        };
    }

    /** Runs {@code count} schedules one after another. */
    static Schedule inTurn(long count, LongFunction<Schedule> schedule) {
        return stages(count, index -> List.of(new Transfer(schedule.apply(index))));
    }

    /** Runs steps one after another. */
    static Schedule inTurn(List<Step> steps) {
        return stages(steps.size(), index -> List.of(steps.get((int) index)));
    }
}
