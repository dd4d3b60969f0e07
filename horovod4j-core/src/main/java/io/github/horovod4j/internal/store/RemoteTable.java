package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.store.CellSelection.Slice;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A table, as its clients know it. Its methods check a call and start it. Thread-safe. */
public final class RemoteTable {
    private static final Update NO_UPDATE = Update.of(Update.Kind.NONE);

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
                store.check(Store.pullFrom(name), () -> present(cells, "cells").shapeIn(layout.shape())));
    }

    public Completion pull(@Nullable CellSelection cells, @Nullable Tensor into) {
        String description = Store.pullFrom(name);
        List<Rpc> rpcs = store.check(description, () -> {
            CellSelection checked = present(cells, "cells");
            checkTarget(into, checked.shapeIn(layout.shape()));
            return pushPulls(checked, new PushPull.Arguments(NO_UPDATE, "", null, into));
        });
        return submit(description, call -> call.then(StoreCall.Ordering.PIPELINED, rpcs));
    }

    /** Starts a push, which is followed by a pull of the same cells if it {@code pulls}. */
    public Completion push(
            @Nullable CellSelection cells,
            @Nullable Tensor values,
            @Nullable Update update,
            boolean pulls,
            @Nullable Tensor into) {
        String description = Store.pushTo(name);
        return submit(description, store.check(description, () -> {
            Shape shape = present(cells, "cells").shapeIn(layout.shape());
            if (pulls) {
                checkPushPull(values, into, shape, "values");
            } else {
                check(values, shape, "values");
            }
            if (present(update, "aggregator").isGradient() && !layout.type().isFloatingPoint()) {
                throw new IllegalArgumentException("an optimizer needs a floating-point table, not " + layout.type());
            }
            return preparePush(present(cells, "cells"), present(values, "values"), present(update, "aggregator"), into);
        }));
    }

    private Consumer<StoreCall> preparePush(CellSelection cells, Tensor values, Update update, @Nullable Tensor into) {
        boolean byFunction = update.kind() == Update.Kind.FUNCTION;
        // If nothing must come between them, each packet's response brings its cells back while they are in the cache.
        boolean fused = store.config().isAsynchronous() && !byFunction && !cells.mayRepeat();
        CellSelection.Merged pushed =
                update.isGradient() ? cells.merge(values, layout.shape()) : new CellSelection.Merged(cells, values);
        List<Rpc> pushRpcs =
                pushPulls(pushed.cells(), new PushPull.Arguments(update, "", pushed.values(), fused ? into : null));
        List<Rpc> pullRpcs =
                into == null || fused ? List.of() : pushPulls(cells, new PushPull.Arguments(NO_UPDATE, "", null, into));
        return call -> addPhases(call, pushRpcs, byFunction, pullRpcs);
    }

    private void addPhases(StoreCall call, List<Rpc> pushRpcs, boolean byFunction, List<Rpc> pullRpcs) {
        StoreConfig config = store.config();
        long round = ++pushes;
        if (config.isSynchronous()) {
            call.then(StoreCall.Ordering.BLOCKING, clock(2 * round - 1, 2 * round - 1));
        }
        List<Rpc> rpcs = new ArrayList<>();
        for (Rpc rpc : pushRpcs) {
            if (byFunction) {
                call.then(StoreCall.Ordering.LOCKING, List.of(rpc));
            }
            rpcs.add(
                    byFunction
                            ? Rpc.unary(
                                    rpc.server,
                                    Rpc.Type.END_TRANSACTION,
                                    out -> out.flag(call.failure == null),
                                    in -> {})
                            : rpc);
        }
        if (config.isAsynchronous()) {
            rpcs.addAll(pullRpcs);
            call.then(StoreCall.Ordering.PIPELINED, rpcs);
        } else {
            rpcs.addAll(
                    config.isSynchronous()
                            ? clock(2 * round, 2 * round)
                            : clock(round, Math.max(0, round - config.staleness())));
            call.then(StoreCall.Ordering.BLOCKING, rpcs).then(StoreCall.Ordering.PIPELINED, pullRpcs);
        }
    }

    private List<Rpc> clock(long time, long awaited) {
        return store.toAllServers(Rpc.Type.CLOCK, out -> out.number(time).number(awaited));
    }

    private List<Rpc> pushPulls(CellSelection cells, PushPull.Arguments arguments) {
        List<Slice> slices = cells.partition(layout);
        return IntStream.range(0, slices.size())
                .filter(server ->
                        arguments.update().isGradient() || !slices.get(server).isEmpty())
                .<Rpc>mapToObj(server -> new PushPull(server, slices.get(server), arguments, layout.type()))
                .toList();
    }

    private Completion submit(String description, Consumer<StoreCall> phases) {
        store.awaitRoom();
        synchronized (this) {
            if (destroyed) {
                throw store.refusal(description, "the table has been destroyed", null);
            }
            StoreCall call = new StoreCall(number, description);
            phases.accept(call);
            return store.submit(call);
        }
    }

    synchronized void setDestroyed(boolean isDestroyed) {
        destroyed = isDestroyed;
    }

    /** Runs RPCs outside the rounds, for the leader of a call that all ranks make together. */
    void runDirectly(String description, List<Rpc> rpcs) {
        store.await(store.submit(new StoreCall(number, description).then(StoreCall.Ordering.PIPELINED, rpcs)));
    }

    /** Overwrites cells of the values or a slot, outside the rounds. */
    void overwrite(String slot, CellSelection cells, Tensor values) {
        runDirectly(
                Store.pushTo(name),
                pushPulls(cells, new PushPull.Arguments(Update.of(Update.Kind.REPLACE), slot, values, null)));
    }

    void read(String slot, CellSelection cells, Tensor into) {
        runDirectly(Store.pullFrom(name), pushPulls(cells, new PushPull.Arguments(NO_UPDATE, slot, null, into)));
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
