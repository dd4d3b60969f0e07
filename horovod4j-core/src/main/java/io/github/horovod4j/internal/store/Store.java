package io.github.horovod4j.internal.store;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.engine.Port;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank's open store, as its users' threads see it. Thread-safe. */
public final class Store {
    public static final String NAME = "the parameter store";
    static final String CLOSE = "KvStore.close()";

    /** A call that would be one more first waits for the oldest. */
    private static final int MAX_PENDING_CALLS = 1024;

    /** In place of a table's number, for requests about none. */
    private static final int NO_TABLE = 0;

    private final Job job;
    private final Port port;
    private final StoreConfig config;
    private final StoreClient client;
    private final StoreService service;
    private final Map<String, RemoteTable> tables = new ConcurrentHashMap<>();

    /** The calls that may not have ended, the oldest first. It guards itself and {@link #closed}. */
    private final Deque<Completion> pending = new ArrayDeque<>();

    private boolean closed;
    private int lastNumber = NO_TABLE;

    /** Opens a store together with all other ranks, which must give the same {@code description} of it. */
    public Store(Job job, StoreConfig config, String description) {
        this.job = job;
        this.config = config;
        port = job.processSets().openPort(NAME, description);
        client = new StoreClient(port, config.servers());
        boolean serves = config.servers().contains(job.placement().rank());
        service = new StoreService(client, serves ? new StoreServer(job, port, config) : null);
        port.start(service);
    }

    public static String pushTo(String name) {
        return "a push to \"" + name + "\"";
    }

    public static String pullFrom(String name) {
        return "a pull from \"" + name + "\"";
    }

    StoreConfig config() {
        return config;
    }

    /** Returns the tables, in the order of their names. */
    List<RemoteTable> tables() {
        return List.copyOf(new TreeMap<>(tables).values());
    }

    public RemoteTable table(@Nullable String name) {
        return check("a look-up of \"" + name + "\"", () -> find(name));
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
            @Nullable String name, Supplier<TableLayout> layout, @Nullable Tensor initial) {
        RemoteTable table = checkCollectively("create(\"" + name + "\")", () -> {
            String checked = RemoteTable.present(name, "name");
            if (checked.isEmpty() || checked.length() > Job.MAX_NAME_CHARS) {
                throw new IllegalArgumentException("a name has 1 to " + Job.MAX_NAME_CHARS + " chars");
            }
            if (tables.containsKey(checked)) {
                throw new IllegalArgumentException("the table exists. Use table(name), or destroy it first");
            }
            return new RemoteTable(this, lastNumber + 1, checked, layout.get());
        });
        String call = "create(\"" + name + "\", " + table.layout() + (initial == null ? ")" : ", with values)");
        runOnLeader(call, () -> {
            try {
                table.runDirectly(
                        call,
                        toAllServers(Rpc.Type.CREATE, out -> table.layout().write(out.text(table.name()))));
            } catch (OperationFailedException noRoom) {
                table.runDirectly(call, toAllServers(Rpc.Type.DESTROY, out -> {}));
                throw noRoom;
            }
            if (initial != null) {
                table.overwrite("", CellSelection.ALL, initial);
            }
            return OptionalLong.empty();
        });
        lastNumber++;
        tables.put(table.name(), table);
        return table;
    }

    public synchronized void destroy(@Nullable String name) {
        String call = "destroy(\"" + name + "\")";
        RemoteTable table = checkCollectively(call, () -> find(name));
        table.setDestroyed(true);
        try {
            runOnLeader(call, () -> {
                table.runDirectly(call, toAllServers(Rpc.Type.DESTROY, out -> {}));
                return OptionalLong.empty();
            });
        } catch (OperationFailedException mismatch) {
            table.setDestroyed(false);
            throw mismatch;
        }
        tables.remove(table.name());
    }

    /** Waits until all ranks have come with the same call, and their earlier calls have ended. */
    public synchronized void barrier(String call) {
        barrier(call, null, OptionalLong.empty());
    }

    /** Has the lowest rank that has not finished run {@code action} while the rest wait, and gives all its result. */
    synchronized OptionalLong runOnLeader(String call, Supplier<OptionalLong> action) {
        boolean leads = barrier(call, null, OptionalLong.empty()).leader()
                == job.placement().rank();
        OptionalLong result = OptionalLong.empty();
        try {
            result = leads ? action.get() : result;
        } catch (JobFailedException failure) {
            throw failure;
        } catch (RuntimeException | Error failure) {
            barrier(call, failure, OptionalLong.empty());
        }
        return barrier(call, null, result).result();
    }

    /** Runs the checks of a call that all ranks make. If they fail here, the call still takes its turn. */
    public synchronized <T> T checkCollectively(String call, Supplier<T> checks) {
        try {
            return checks.get();
        } catch (IllegalArgumentException invalid) {
            barrier(call, invalid, OptionalLong.empty());
            throw invalid;
        }
    }

    /** Waits for this rank's earlier calls, and then for the other ranks. Given an error, it always throws. */
    private Barrier.Outcome barrier(String call, @Nullable Throwable error, OptionalLong result) {
        awaitPending();
        String why = error == null ? null : reasonOf(error);
        Barrier.Outcome[] outcome = new Barrier.Outcome[1];
        Rpc rpc = Rpc.unary(
                0,
                Rpc.Type.BARRIER,
                out -> Barrier.writeRequest(out, call, why, result),
                in -> outcome[0] = Barrier.Outcome.read(in));
        try {
            await(submit(new StoreCall(NO_TABLE, ClientPipe.shortened(call))
                    .then(StoreCall.Ordering.BLOCKING, List.of(rpc))));
        } catch (OperationFailedException failure) {
            throw new OperationFailedException(failure.rank(), Words.reason(failure), error);
        }
        return outcome[0];
    }

    private static String reasonOf(Throwable error) {
        return Words.reason(error).isEmpty() ? error.toString() : Words.reason(error);
    }

    List<Rpc> toAllServers(Rpc.Type type, Consumer<WireWriter> body) {
        return IntStream.range(0, config.servers().size())
                .mapToObj(server -> Rpc.unary(server, type, body, in -> {}))
                .toList();
    }

    /** Runs the checks of a call that this rank makes alone. */
    public <T> T check(String description, Supplier<T> checks) {
        try {
            return checks.get();
        } catch (IllegalArgumentException invalid) {
            // The refusal ends the sentence itself.
            throw refusal(description, Words.reason(invalid).replaceFirst("\\.+$", ""), invalid);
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
        await(client.submit(new StoreCall(NO_TABLE, CLOSE)
                .then(StoreCall.Ordering.BLOCKING, toAllServers(Rpc.Type.FINISH, out -> {}))));
        service.markAllFinished();
        port.close();
    }
}
