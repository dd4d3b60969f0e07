package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A table, as its clients know it. Its methods check a call and start it. Thread-safe. */
public final class RemoteTable {
    private static final Change NO_CHANGE = Change.of(Change.Kind.NONE);

    private final Store store;
    private final int number;
    private final String name;
    private final TableLayout layout;

    // Guarded by this table, so that calls reach the client in the order of their rounds.
    private long pushes;
    private boolean destroyed;

    RemoteTable(Store store, int number, String name, TableLayout layout) {
        this.store = store;
        this.number = number;
        this.name = name;
        this.layout = layout;
    }

    public String name() {
        return name;
    }

    public TableLayout layout() {
        return layout;
    }

    /** Returns a new tensor for the cells' values. */
    public Tensor blank(@Nullable CellSelection cells) {
        return ElementRuns.zeros(
                layout.type(),
                store.checking(
                        Store.pullFrom(name), () -> present(cells, "cells").shapeIn(layout.shape())));
    }

    public Completion pull(@Nullable CellSelection cells, @Nullable Tensor into) {
        String description = Store.pullFrom(name);
        List<Leg> legs = store.checking(description, () -> {
            CellSelection checked = present(cells, "cells");
            checkTarget(into, checked.shapeIn(layout.shape()));
            return transfers(checked, new ShareTransfer.Cargo(NO_CHANGE, "", null, into));
        });
        return submit(description, call -> call.then(StoreCall.Manner.PLAIN, legs));
    }

    /** Starts a push, which is followed by a pull of the same cells if it is to {@code fetch}. */
    public Completion push(
            @Nullable CellSelection cells,
            @Nullable Tensor values,
            @Nullable Change change,
            boolean fetch,
            @Nullable Tensor into) {
        String description = Store.pushTo(name);
        return submit(description, store.checking(description, () -> {
            Shape shape = present(cells, "cells").shapeIn(layout.shape());
            if (fetch) {
                checkPushPull(values, into, shape, "values");
            } else {
                check(values, shape, "values");
            }
            if (present(change, "aggregator").isGradient() && !layout.type().isFloatingPoint()) {
                throw new IllegalArgumentException("an optimizer needs a floating-point table, not " + layout.type());
            }
            return plan(present(cells, "cells"), present(values, "values"), present(change, "aggregator"), into);
        }));
    }

    private Consumer<StoreCall> plan(CellSelection cells, Tensor values, Change change, @Nullable Tensor into) {
        boolean byFunction = change.kind() == Change.Kind.FUNCTION;
        // If nothing must come between them, each piece's answer brings its cells back while they are in the cache.
        boolean fused = store.terms().isAsynchronous() && !byFunction && !cells.mayRepeat();
        CellSelection.Merged pushed =
                change.isGradient() ? cells.merge(values, layout.shape()) : new CellSelection.Merged(cells, values);
        List<Leg> pushLegs =
                transfers(pushed.cells(), new ShareTransfer.Cargo(change, "", pushed.values(), fused ? into : null));
        List<Leg> pullLegs = into == null || fused
                ? List.of()
                : transfers(cells, new ShareTransfer.Cargo(NO_CHANGE, "", null, into));
        return call -> arrange(call, pushLegs, byFunction, pullLegs);
    }

    private void arrange(StoreCall call, List<Leg> pushLegs, boolean byFunction, List<Leg> pullLegs) {
        StoreTerms terms = store.terms();
        long round = ++pushes;
        if (terms.isSynchronous()) {
            call.then(StoreCall.Manner.GATED, clock(2 * round - 1, 2 * round - 1));
        }
        List<Leg> legs = new ArrayList<>();
        for (Leg leg : pushLegs) {
            if (byFunction) {
                call.then(StoreCall.Manner.LOCKING, List.of(leg));
            }
            legs.add(
                    byFunction
                            ? Leg.note(leg.server(), Verb.SETTLE, out -> out.flag(call.failure == null), in -> {})
                            : leg);
        }
        if (terms.isAsynchronous()) {
            legs.addAll(pullLegs);
            call.then(StoreCall.Manner.PLAIN, legs);
        } else {
            legs.addAll(
                    terms.isSynchronous()
                            ? clock(2 * round, 2 * round)
                            : clock(round, Math.max(0, round - terms.staleness())));
            call.then(StoreCall.Manner.GATED, legs).then(StoreCall.Manner.PLAIN, pullLegs);
        }
    }

    private List<Leg> clock(long time, long awaited) {
        return store.toAllServers(Verb.CLOCK, out -> out.number(time).number(awaited));
    }

    private List<Leg> transfers(CellSelection cells, ShareTransfer.Cargo cargo) {
        List<Share> shares = cells.divide(layout);
        return IntStream.range(0, shares.size())
                .filter(server ->
                        cargo.change().isGradient() || !shares.get(server).isEmpty())
                .<Leg>mapToObj(server -> new ShareTransfer(server, shares.get(server), cargo, layout.type()))
                .toList();
    }

    private Completion submit(String description, Consumer<StoreCall> arrangement) {
        store.awaitRoom();
        synchronized (this) {
            if (destroyed) {
                throw store.refusal(description, "the table has been destroyed", null);
            }
            StoreCall call = new StoreCall(number, description);
            arrangement.accept(call);
            return store.submit(call);
        }
    }

    synchronized void setDestroyed(boolean isDestroyed) {
        destroyed = isDestroyed;
    }

    /** Runs legs outside the rounds, for the leader of a call that all ranks make together. */
    void administer(String description, List<Leg> legs) {
        store.await(store.submit(new StoreCall(number, description).then(StoreCall.Manner.PLAIN, legs)));
    }

    /** Overwrites cells of the values or a slot, outside the rounds. */
    void overwrite(String slot, CellSelection cells, Tensor values) {
        administer(
                Store.pushTo(name),
                transfers(cells, new ShareTransfer.Cargo(Change.of(Change.Kind.REPLACE), slot, values, null)));
    }

    void read(String slot, CellSelection cells, Tensor into) {
        administer(Store.pullFrom(name), transfers(cells, new ShareTransfer.Cargo(NO_CHANGE, slot, null, into)));
    }

    private Storage checkTarget(@Nullable Tensor into, Shape shape) {
        Storage target = check(into, shape, "target");
        if (target.memory().isReadOnly()) {
            throw new IllegalArgumentException("the target is read-only");
        }
        return target;
    }

    /** Throws {@link IllegalArgumentException} unless the tensors suit a push and pull of cells of that shape. */
    public void checkPushPull(@Nullable Tensor values, @Nullable Tensor into, Shape shape, String role) {
        Storage source = check(values, shape, role);
        Storage target = checkTarget(into, shape);
        if (source.overlaps(target) && !source.coincides(target)) {
            throw new IllegalArgumentException("the values and the target partly overlap");
        }
    }

    /** A tensor may have the cells' shape, or be flat. */
    private Storage check(@Nullable Tensor tensor, Shape shape, String role) {
        Tensor given = present(tensor, role);
        Storage storage = Storage.of(given);
        boolean fits = storage.shape().equals(shape) || storage.shape().equals(Shape.of(shape.elementCount()));
        if (given.dataType() != layout.type() || !fits) {
            throw new IllegalArgumentException("the " + role + " must be " + layout.type() + shape + ", not " + given);
        }
        return storage;
    }

    /** Throws {@link IllegalArgumentException} if an argument is null. */
    public static <T> T present(@Nullable T argument, String role) {
        if (argument == null) {
            throw new IllegalArgumentException("null was given as the " + role);
        }
        return argument;
    }
}
