package io.github.horovod4j.internal.store;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.engine.Port;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank's open store, as its users' threads see it. Thread-safe. */
public final class Store {
    public static final String NAME = "the parameter store";
    static final String CLOSE = "KvStore.close()";

    /** A call that would be one more first waits for the oldest. */
    private static final int MAX_PENDING_CALLS = 1024;

    /** In place of a table's number, for questions about none. */
    private static final int NO_TABLE = 0;

    private record Met(int leader, long number) {}

    private final Job job;
    private final Port port;
    private final StoreTerms terms;
    private final StoreClient client;
    private final StoreService service;
    private final Map<String, RemoteTable> tables = new ConcurrentHashMap<>();

    /** The calls that may not have ended, the oldest first. It guards itself and {@link #closed}. */
    private final Deque<Completion> pending = new ArrayDeque<>();

    private boolean closed;
    private int lastNumber = NO_TABLE;

    /** Opens a store together with all other ranks, which must give the same {@code description} of the terms. */
    public Store(Job job, StoreTerms terms, String description, Functions functions) {
        this.job = job;
        this.terms = terms;
        port = job.processSets().openPort(NAME, description);
        client = new StoreClient(port, terms.servers());
        boolean serves = terms.servers().contains(job.placement().rank());
        service = new StoreService(client, serves ? new StoreServer(job, port, terms, functions) : null);
        port.start(service);
    }

    public static String pushTo(String name) {
        return "a push to \"" + name + "\"";
    }

    public static String pullFrom(String name) {
        return "a pull from \"" + name + "\"";
    }

    StoreTerms terms() {
        return terms;
    }

    /** Returns the tables, in the order of their names. */
    List<RemoteTable> tables() {
        return List.copyOf(new TreeMap<>(tables).values());
    }

    public RemoteTable table(@Nullable String name) {
        return checking("a look-up of \"" + name + "\"", () -> find(name));
    }

    private RemoteTable find(@Nullable String name) {
        RemoteTable table = tables.get(RemoteTable.present(name, "name"));
        if (table == null) {
            Set<String> known = Set.copyOf(tables.keySet());
            String hint = known.isEmpty() ? "" : ". The nearest is \"" + Words.nearest("" + name, known) + "\"";
            throw new IllegalArgumentException("the store has no table \"" + name + "\"" + hint);
        }
        return table;
    }

    /** Makes a table, of the lowest rank's {@code initial} values if there are any. */
    public synchronized RemoteTable create(
            @Nullable String name, Supplier<TableLayout> form, @Nullable Tensor initial) {
        RemoteTable table = checkingTogether("create(\"" + name + "\")", () -> {
            String checked = RemoteTable.present(name, "name");
            if (checked.isEmpty() || checked.length() > Job.MAX_NAME_CHARS) {
                throw new IllegalArgumentException("a name has 1 to " + Job.MAX_NAME_CHARS + " chars");
            }
            if (tables.containsKey(checked)) {
                throw new IllegalArgumentException("the table exists. Use table(name), or destroy it first");
            }
            return new RemoteTable(this, lastNumber + 1, checked, form.get());
        });
        String purpose = "create(\"" + name + "\", " + table.layout() + (initial == null ? ")" : ", with values)");
        together(purpose, () -> {
            try {
                table.administer(
                        purpose, toAllServers(Verb.CREATE, out -> table.layout().write(out.text(table.name()))));
            } catch (OperationFailedException noRoom) {
                table.administer(purpose, toAllServers(Verb.DESTROY, out -> {}));
                throw noRoom;
            }
            if (initial != null) {
                table.overwrite("", CellSelection.ALL, initial);
            }
            return 0;
        });
        lastNumber++;
        tables.put(table.name(), table);
        return table;
    }

    public synchronized void destroy(@Nullable String name) {
        String purpose = "destroy(\"" + name + "\")";
        RemoteTable table = checkingTogether(purpose, () -> find(name));
        table.setDestroyed(true);
        try {
            together(purpose, () -> {
                table.administer(purpose, toAllServers(Verb.DESTROY, out -> {}));
                return 0;
            });
        } catch (OperationFailedException mismatch) {
            table.setDestroyed(false);
            throw mismatch;
        }
        tables.remove(table.name());
    }

    /** Waits until all ranks have come for the same purpose, and their earlier calls have ended. */
    public synchronized void agree(String purpose) {
        meet(purpose, null, 0);
    }

    /** Has the lowest rank that has not finished run {@code action} while the rest wait, and gives all its result. */
    synchronized long together(String purpose, LongSupplier action) {
        boolean leads = meet(purpose, null, 0).leader == job.placement().rank();
        long result = 0;
        try {
            result = leads ? action.getAsLong() : 0;
        } catch (JobFailedException failure) {
            throw failure;
        } catch (RuntimeException | Error failure) {
            meet(purpose, failure, 0);
        }
        return meet(purpose, null, result).number;
    }

    /** Runs the checks of a call that all ranks make. If they fail here, the call still takes its turn. */
    public synchronized <T> T checkingTogether(String purpose, Supplier<T> checks) {
        try {
            return checks.get();
        } catch (IllegalArgumentException unsound) {
            meet(purpose, unsound, 0);
            throw unsound;
        }
    }

    /** Waits for this rank's earlier calls, and then for the other ranks. With an objection it always throws. */
    private Met meet(String purpose, @Nullable Throwable objection, long number) {
        awaitPending();
        String why = objection == null ? "" : withoutFullStop(objection);
        Met[] met = new Met[1];
        Leg leg = Leg.note(
                0,
                Verb.MEET,
                out -> out.text(ClientPipe.shortened(purpose))
                        .text(ClientPipe.shortened(why))
                        .number(number),
                in -> met[0] = new Met(in.number(SettingTable.MAX_RANKS), in.number()));
        try {
            await(submit(
                    new StoreCall(NO_TABLE, ClientPipe.shortened(purpose)).then(StoreCall.Manner.GATED, List.of(leg))));
        } catch (OperationFailedException failure) {
            throw new OperationFailedException(failure.rank(), withoutFullStop(failure) + ".", objection);
        }
        return met[0];
    }

    private static String withoutFullStop(Throwable error) {
        String reason = Words.reason(error).replaceFirst("\\.+$", "");
        return reason.isEmpty() ? error.toString() : reason;
    }

    List<Leg> toAllServers(Verb verb, Consumer<WireWriter> body) {
        return IntStream.range(0, terms.servers().size())
                .mapToObj(server -> Leg.note(server, verb, body, in -> {}))
                .toList();
    }

    /** Runs the checks of a call that this rank makes alone. */
    public <T> T checking(String description, Supplier<T> checks) {
        try {
            return checks.get();
        } catch (IllegalArgumentException unsound) {
            throw refusal(description, withoutFullStop(unsound), unsound);
        }
    }

    public OperationFailedException refusal(String description, String why, @Nullable Throwable cause) {
        return job.refuseAlone(Words.ownName(description), why, cause);
    }

    void awaitRoom() {
        Completion oldest;
        synchronized (pending) {
            if (pending.size() >= MAX_PENDING_CALLS) {
                pending.removeIf(Completion::isDone);
            }
            oldest = pending.size() < MAX_PENDING_CALLS ? null : pending.element();
        }
        if (oldest != null) {
            awaitQuietly(oldest);
        }
    }

    Completion submit(StoreCall call) {
        synchronized (pending) {
            if (closed) {
                throw new IllegalStateException("rank " + job.placement().rank() + " has closed this store.");
            }
            while (!pending.isEmpty() && pending.element().isDone()) {
                pending.remove();
            }
            pending.add(client.submit(call));
            return pending.getLast();
        }
    }

    private void awaitPending() {
        List<Completion> earlier;
        synchronized (pending) {
            earlier = List.copyOf(pending);
        }
        earlier.forEach(this::awaitQuietly);
    }

    private void awaitQuietly(Completion request) {
        try {
            await(request);
        } catch (OperationFailedException failure) {
            Log.debug("Its own caller is told of this: " + failure.getMessage());
        }
    }

    public void await(Completion request) {
        job.threads().await(request);
    }

    public <T extends @Nullable Object> CompletableFuture<T> future(Completion request, Supplier<T> result) {
        return job.threads().future(request, result);
    }

    /** Serves on until every rank has closed. Throws nothing if the job had ended before. */
    public synchronized void close() {
        synchronized (pending) {
            boolean wasClosed = closed;
            closed = true;
            if (wasClosed) {
                return;
            }
        }
        try {
            if (port.isRunning()) {
                serveUntilAllHaveClosed();
            }
        } finally {
            service.freeShards();
        }
    }

    private void serveUntilAllHaveClosed() {
        awaitPending();
        await(client.submit(
                new StoreCall(NO_TABLE, CLOSE).then(StoreCall.Manner.GATED, toAllServers(Verb.FINISH, out -> {}))));
        service.noteAllFinished();
        port.close();
    }
}
