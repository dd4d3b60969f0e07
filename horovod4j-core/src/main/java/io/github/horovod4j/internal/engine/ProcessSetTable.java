package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.text.Words;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A job's process sets. All ranks add and remove them in the same order, members or not, and so number them alike
 * without a word. Thread-safe.
 */
public final class ProcessSetTable {
    /** Each set in use keeps its pipes, and this many lanes fit the tags that every MPI has. */
    public static final int MAX_PROCESS_SETS = 4096;

    private final Job job;
    private final Engine engine;
    private final Set<ProcessSetState> live = new LinkedHashSet<>();
    private final BitSet laneIndices = new BitSet();
    private int nextId = ProcessSetState.WORLD + 1;

    ProcessSetTable(Job job, Engine engine) {
        this.job = job;
        this.engine = engine;
        live.add(engine.world);
        laneIndices.set(engine.world.laneIndex());
    }

    public ProcessSetState world() {
        return engine.world;
    }

    public synchronized boolean isFull() {
        return live.size() > MAX_PROCESS_SETS;
    }

    /** Adds a process set that all ranks have just agreed on. Disjoint ones may be added under one number. */
    public synchronized ProcessSetState add(Ranks ranks) {
        ProcessSetState set = new ProcessSetState(nextId++, laneIndices.nextClearBit(0), ranks, engine.context);
        laneIndices.set(set.laneIndex());
        live.add(set);
        set.ownPipeline().ifPresent(engine::attach);
        job.runNow();
        return set;
    }

    /** Takes lanes for the service {@code name}, together with all other ranks, which must give the same terms. */
    public Port openPort(String name, String terms) {
        Pipeline world = world().pipeline(Job.UNNAMED);
        if (isFull()) {
            throw job.refuse(
                    world, Job.UNNAMED, "the job has no lanes left for " + name + ". Remove a process set", null);
        }
        job.agree("the opening of " + name + " with " + terms);
        return new Port(job, engine, add(new Ranks()), name);
    }

    /** Removes a process set, together with all other ranks. Returns false if it is gone already. */
    public boolean remove(ProcessSetState set) {
        if (set.isRemoved()) {
            return false;
        }
        Pipeline world = world().pipeline(Job.UNNAMED);
        set.setRemoved(true);
        try {
            Optional<String> pending = set.anyPending();
            if (pending.isPresent()) {
                throw job.refuse(
                        world,
                        Job.UNNAMED,
                        Words.operation(pending.get()) + " is pending in the process set. Await it first",
                        null);
            }
            job.agree("removeProcessSet of set number " + set.id());
        } catch (RuntimeException e) {
            set.setRemoved(false);
            throw e;
        }
        forget(set);
        return true;
    }

    synchronized void forget(ProcessSetState set) {
        live.remove(set);
        laneIndices.clear(set.laneIndex());
        engine.remove(set);
        job.runNow();
    }

    /** Returns this rank's pipeline in each process set that it belongs to, the whole job's first. */
    synchronized List<Pipeline> ownPipelines() {
        return live.stream().flatMap(set -> set.ownPipeline().stream()).toList();
    }
}
