package io.github.horovod4j.internal.store;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.controller.Wait;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.engine.Port;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.tensor.Tensor;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Answers every rank's questions about the shards that lie here. It never waits for this rank's own program. */
final class StoreServer {
    private static final int MAX_PACKETS_PER_TURN = 4;

    private final Port port;
    private final StoreTerms terms;
    private final Functions functions;
    private final int rank;
    private final int size;
    private final boolean inRankOrder;
    private final List<ClientPipe> clients = new ArrayList<>();
    private final Map<Integer, Shard> shards = new ConcurrentHashMap<>();
    private final ElementRuns elementRuns = new ElementRuns();
    private final BitSet finished = new BitSet();
    private final Meeting meeting;
    private final List<Runnable> farewells = new ArrayList<>();
    private long firstFinishNanos;

    /** Ends a client's turn, or its next push would take the lock again before any other rank was heard. */
    private boolean lockReleased;

    StoreServer(Job job, Port port, StoreTerms terms, Functions functions) {
        this.port = port;
        this.terms = terms;
        this.functions = functions;
        rank = job.placement().rank();
        size = job.placement().size();
        inRankOrder = terms.isSynchronous() && job.settings().get(SettingTable.DETERMINISTIC);
        meeting = new Meeting(size, finished);
    }

    void connect() {
        IntStream.range(0, size).forEach(other -> clients.add(new ClientPipe(other, port.toClient(other))));
    }

    /** Any thread may call this, once all ranks have finished or the job has ended. */
    void freeShards() {
        shards.clear();
    }

    boolean step(long nowNanos) {
        boolean moved = false;
        for (ClientPipe client : clients) {
            try {
                moved |= client.flush();
                moved |= serve(client, nowNanos);
            } catch (MalformedMessageException e) {
                throw e.sentBy(client.rank);
            } catch (UncheckedIOException noRoom) {
                throw new JobFailedException(
                        rank,
                        "rank " + rank + " has no room for the optimizer's state of a table: "
                                + Words.sentence(Words.reason(noRoom)) + " Add servers or memory.",
                        noRoom);
            }
        }
        return moved;
    }

    private boolean serve(ClientPipe client, long nowNanos) {
        int served = 0;
        lockReleased = false;
        for (;
                served < MAX_PACKETS_PER_TURN && !lockReleased && !client.isOwed() && !finished.get(client.rank);
                served++) {
            Packet question = client.pipe.peek();
            if (question == null || !take(client, question.bytes(), nowNanos)) {
                break;
            }
            client.pipe.release();
            client.flush();
        }
        return served > 0;
    }

    /** Handles a question, or returns false to be asked it again later. */
    private boolean take(ClientPipe client, ByteBuffer question, long nowNanos) {
        WireReader in = new WireReader(question);
        Verb verb = in.choice(Verb.ALL);
        long id = in.number();
        int table = in.number(Integer.MAX_VALUE);
        switch (verb) {
            case MOVE -> {
                Shard shard = shard(table);
                return !shard.isLockedFor(client.rank) && move(client, id, shard, question, nowNanos);
            }
            case SETTLE -> settle(client, id, shard(table), in.flag());
            case CLOCK -> {
                shard(table).clocks.advance(client, id, in.number(), in.number(), nowNanos);
                shard(table).release();
            }
            case CREATE ->
                create(
                        client,
                        id,
                        table,
                        in.text(),
                        TableLayout.read(in, terms.servers().size()));
            case DESTROY -> {
                shards.remove(table);
                client.answer(id);
            }
            case DESCRIBE -> shard(table).optimizer.describe(client.answer(id));
            case RESET -> {
                shard(table).optimizer.reset(in);
                client.answer(id);
            }
            case MEET -> meeting.arrive(client, id, in, nowNanos);
            case FINISH -> finish(client, id, nowNanos);
        }
        return true;
    }

    private Shard shard(int table) {
        Shard shard = shards.get(table);
        if (shard == null) {
            throw new MalformedMessageException("there is no table number " + table);
        }
        return shard;
    }

    private boolean move(ClientPipe client, long id, Shard shard, ByteBuffer question, long nowNanos) {
        Piece piece = Piece.read(new WireReader(question));
        Packet room = piece.fetch() ? client.pipe.claim() : null;
        if (piece.fetch() && room == null) {
            return false;
        }
        long[] starts = shard.readStarts(piece, question);
        String failure = null;
        if (piece.change().kind() == Change.Kind.FUNCTION) {
            if (shard.transaction == null) {
                shard.transaction = new Transaction(
                        client.rank, shard.values, functions, piece.change().function());
            }
            if (!shard.transaction.apply(starts, piece.runLength(), question, port, nowNanos)) {
                return false;
            }
            failure = shard.transaction.failure();
        } else {
            shard.change(client.rank, piece, starts, question);
        }

        if (room != null) {
            ByteBuffer answer = room.bytes();
            int start = answer.position();
            shard.fetch(piece, starts, answer.put(ClientPipe.consent(id).toArray()));
            client.pipe.commit(answer.position() - start);
        } else if (piece.last() && failure != null) {
            client.refuse(id, rank, "on rank " + rank + ", " + failure);
        } else if (piece.last()) {
            client.answer(id);
        }
        return true;
    }

    /** A client that failed on a lower server settles here too, without ever having had the lock. */
    private void settle(ClientPipe client, long id, Shard shard, boolean keep) {
        if (shard.transaction != null && shard.transaction.owner == client.rank) {
            if (!keep) {
                shard.transaction.undo();
            }
            shard.transaction = null;
            lockReleased = true;
        }
        client.answer(id);
    }

    private void create(ClientPipe client, long id, int table, String name, TableLayout layout) {
        long elements =
                layout.rowsOn(terms.servers().indexOf(rank)) * layout.shape().elementsPerRow();
        try {
            Tensor values = Tensor.allocate(layout.type(), elements);
            Clocks clocks = new Clocks(size, finished, inRankOrder);
            shards.put(table, new Shard(name, values, clocks, elementRuns, terms.isSynchronous()));
            client.answer(id);
        } catch (UncheckedIOException noRoom) {
            client.refuse(id, rank, "rank " + rank + " has no room for its part: " + Words.reason(noRoom));
        }
    }

    private void finish(ClientPipe client, long id, long nowNanos) {
        firstFinishNanos = finished.isEmpty() ? nowNanos : firstFinishNanos;
        finished.set(client.rank);
        farewells.add(() -> client.answer(id));
        shards.values().forEach(Shard::release);
        meeting.release();
        if (farewells.size() == size) {
            farewells.forEach(Runnable::run);
        }
    }

    /** The first server speaks for all. A wait for ranks to end their work is no stall while the job is busy. */
    void tick(long nowNanos) {
        Stream<Wait> waits = shards.values().stream()
                .flatMap(shard -> Stream.ofNullable(shard.transaction))
                .flatMap(transaction -> transaction.longestWait(rank));
        if (rank == terms.servers().get(0)) {
            Stream<Wait> rounds =
                    shards.values().stream().flatMap(shard -> shard.clocks.longestWait(Store.pushTo(shard.name)));
            Stream<Wait> closing = Stream.of(Clocks.waitFor(
                            IntStream.range(0, size).filter(other -> !finished.get(other)),
                            Store.CLOSE,
                            firstFinishNanos))
                    .filter(unused -> !finished.isEmpty());
            Stream<Wait> patient =
                    Stream.concat(meeting.longestWait(), closing).map(wait -> wait.notBefore(port.lastProgressNanos()));
            waits = Stream.of(waits, rounds, patient).flatMap(each -> each);
        }
        port.checkStalls(waits.toList(), nowNanos);
    }
}
