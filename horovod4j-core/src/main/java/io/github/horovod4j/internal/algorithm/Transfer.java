package io.github.horovod4j.internal.algorithm;

import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A schedule in progress. It never blocks: each call moves what can be moved. */
public final class Transfer implements Step {
    private final Schedule schedule;

    /** Null once the schedule has run out. */
    private @Nullable List<Step> stage = List.of();

    Transfer(Schedule schedule) {
        this.schedule = schedule;
    }

    /** Gives each step of the current stage a turn, and returns whether anything moved. */
    @Override
    public boolean advance() {
        List<Step> steps = currentStage();
        boolean moved = false;
        for (int i = 0; steps != null && i < steps.size(); i++) {
            moved |= steps.get(i).advance();
        }
        return moved;
    }

    @Override
    public boolean isDone() {
        return currentStage() == null;
    }

    @Override
    public void findAwaited(BitSet peers) {
        if (stage != null) {
            stage.forEach(step -> step.findAwaited(peers));
        }
    }

    private @Nullable List<Step> currentStage() {
        while (stage != null && allDone(stage)) {
            stage = schedule.nextStage();
        }
        return stage;
    }

    private static boolean allDone(List<Step> steps) {
        for (int i = 0; i < steps.size(); i++) {
            if (!steps.get(i).isDone()) {
                return false;
            }
        }
        return true;
    }
}
