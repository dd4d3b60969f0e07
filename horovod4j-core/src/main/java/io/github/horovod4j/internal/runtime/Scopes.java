package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.text.Words;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * A job's communicators. All ranks add and remove them in the same order, members or not, and so number them alike
 * without a word. Thread-safe.
 */
public final class Scopes {
    /** Each set in use keeps its pipes, and this many lanes fit the tags that every MPI has. */
    public static final int MAX_PROCESS_SETS = 4096;

    private final Job job;
    private final Engine engine;
    private final List<Scope> live = new ArrayList<>();
    private final BitSet slots = new BitSet();
    private int nextNumber = Scope.WORLD + 1;

    Scopes(Job job, Engine engine) {
        this.job = job;
        this.engine = engine;
        live.add(engine.world());
        slots.set(engine.world().slot());
    }

    public Scope world() {
        return engine.world();
    }

    public synchronized boolean isFull() {
        return live.size() > MAX_PROCESS_SETS;
    }

    /** Adds a communicator that all ranks have just agreed on. Disjoint ones may be added under one number. */
    public synchronized Scope add(Members members) {
        Scope scope = new Scope(nextNumber++, slots.nextClearBit(0), members, engine.context());
        slots.set(scope.slot());
        live.add(scope);
        scope.ownGroup().ifPresent(engine::attach);
        job.summon();
        return scope;
    }

    /** Takes lanes for the service {@code name}, together with all other ranks, which must give the same terms. */
    public Port openPort(String name, String terms) {
        Group world = world().group(Job.UNNAMED);
        if (isFull()) {
            throw job.refuse(
                    world, Job.UNNAMED, "the job has no lanes left for " + name + ". Remove a process set", null);
        }
        job.agree(world, Collective.REGROUP, "the opening of " + name + " with " + terms);
        return new Port(job, engine, add(new Members()), name);
    }

    /** Removes a communicator, together with all other ranks. Returns false if it is gone already. */
    public boolean remove(Scope scope) {
        if (scope.isRemoved()) {
            return false;
        }
        Group world = world().group(Job.UNNAMED);
        scope.setRemoved(true);
        try {
            Optional<String> pending = scope.anyPending();
            if (pending.isPresent()) {
                throw job.refuse(
                        world,
                        Job.UNNAMED,
                        Words.operation(pending.get()) + " is pending in the process set. Await it first",
                        null);
            }
            job.agree(world, Collective.REGROUP, "removeProcessSet of set number " + scope.number());
        } catch (RuntimeException e) {
            scope.setRemoved(false);
            throw e;
        }
        forget(scope);
        return true;
    }

    synchronized void forget(Scope scope) {
        live.remove(scope);
        slots.clear(scope.slot());
        engine.retire(scope.number());
        job.summon();
    }

    /** Returns this rank's group in each communicator that it belongs to, the whole job's first. */
    synchronized List<Group> ownGroups() {
        return live.stream().flatMap(scope -> scope.ownGroup().stream()).toList();
    }
}
