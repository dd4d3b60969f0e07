package io.github.horovod4j.internal.algorithm;

/** A step that runs on another thread, as users' code must. The task may touch only scratch memory. */
final class Errand implements Step {
    private final Team team;
    private final Runnable task;
    private boolean started;
    private volatile boolean finished;
    private boolean done;

    Errand(Team team, Runnable task) {
        this.team = team;
        this.task = task;
    }

    @Override
    public boolean advance() {
        if (!started) {
            started = true;
            team.offload(() -> {
                try {
                    task.run();
                } finally {
                    finished = true;
                }
            });
            return true;
        }
        boolean justFinished = finished && !done;
        done |= justFinished;
        return justFinished;
    }

    @Override
    public boolean isDone() {
        return done;
    }
}
