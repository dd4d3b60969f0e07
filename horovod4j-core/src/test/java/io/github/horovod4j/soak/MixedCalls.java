package io.github.horovod4j.soak;

import static io.github.horovod4j.tensor.ReduceOp.SUM;

import io.github.horovod4j.CallOption;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.ProcessSet;
import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.kvstore.Aggregator;
import io.github.horovod4j.kvstore.Cells;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.Partitioning;
import io.github.horovod4j.kvstore.Table;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.SparseRows;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** One rank's share of every kind of call. Names, shapes and scales keep changing, and all results are dropped. */
final class MixedCalls {
    private static final int NEW_NAMES_PER_ROUND = 100;
    private static final Reduction LEFTMOST = Reduction.define("leftmost", (accumulated, operand) -> {});

    private final Horovod hvd;
    private final KvStore store;

    /** Every rank draws the same numbers. */
    private final Random random;

    private int round;

    MixedCalls(Horovod hvd, KvStore store, long seed) {
        this.hvd = hvd;
        this.store = store;
        random = new Random(seed);
    }

    void round() {
        round++;
        int length = 1 + random.nextInt(1 << random.nextInt(18));
        reductions(hvd, length);
        rows(hvd, length);
        otherCalls(length);
        newNames();
        newLengths();
        processSet(length);
        table(length);
    }

    /** Half of the names come again, with another shape. */
    private String name(String call) {
        return round % 2 == 0 ? call : call + " " + round;
    }

    /** A third of the tensors lie off the heap. */
    private Tensor ones(int length) {
        float[] values = new float[length];
        Arrays.fill(values, 1);
        Tensor ones = Tensor.wrap(values);
        return round % 3 == 0 ? Tensor.allocate(DataType.FLOAT32, length).copyFrom(ones) : ones;
    }

    private void reductions(Communicator ranks, int length) {
        int size = ranks.size();
        int root = round % size;
        expect(size, ranks.allreduce(name("sum"), ones(length), SUM));
        List<Tensor> group = List.of(ones(length), ones(4), ones(5));
        expect(
                (double) size * round,
                ranks.groupedAllreduce("scaled", group, SUM, CallOption.postscale(round))
                        .get(0));
        expect(1, ranks.allreduce(name("custom"), ones(length), LEFTMOST));
        expect(size, ranks.reduceScatter(name("shares"), ones(size * length), SUM));
        expect(ranks.rank() == root ? size : 1, ranks.reduce(name("reduce"), ones(length), SUM, root));
        expect(ranks.rank(), ranks.exclusiveScan(name("scan"), ones(length), SUM));
    }

    private void rows(Communicator ranks, int length) {
        int size = ranks.size();
        int root = round % size;
        expect(1, ranks.allgather(name("allgather"), ones(length + ranks.rank())));
        expect(1, ranks.alltoall(name("alltoall"), ones(size * length)).tensor());
        expect(1, ranks.scatter(name("scatter"), ones(size * length), root));
        expect(1, ranks.broadcast(name("broadcast"), ones(length), root));
        ranks.gather(name("gather"), ones(length), root);
        int next = (ranks.rank() + 1) % size;
        int previous = (ranks.rank() + size - 1) % size;
        Tensor room = Tensor.allocate(DataType.FLOAT32, length);
        expect(1, ranks.sendReceive(name("message"), ones(length), next, room, previous));
        ranks.barrier();
    }

    private void otherCalls(int length) {
        List<Tensor> pair = List.of(ones(hvd.size()), ones(hvd.size() + length));
        expect(1, hvd.groupedAllgather(name("gathered group"), pair).get(1));
        expect(
                hvd.size(),
                hvd.groupedReduceScatter(name("shared group"), pair, SUM).get(1));
        SparseRows sparse =
                new SparseRows(Tensor.wrap(new int[] {round}), ones(length).reshape(1, length));
        expect(hvd.size(), hvd.sparseAllreduce(name("sparse"), sparse, SUM).rows());
        hvd.allgatherObject(name("objects"), "x".repeat(length), Codec.strings());
        hvd.broadcastObject(name("object"), round, Codec.integers(), 0);
        hvd.allreduceObject(name("largest"), round, Codec.integers(), Math::max);
        Tensor afterCallbacks = hvd.allgatherAsync(name("future"), ones(length))
                .toCompletableFuture()
                .thenCompose(
                        rows -> hvd.allreduceAsync(name("callback"), rows, SUM).toCompletableFuture())
                .join();
        expect(hvd.size(), afterCallbacks);
    }

    private void newNames() {
        List<Handle<Tensor>> handles = IntStream.range(0, NEW_NAMES_PER_ROUND)
                .mapToObj(call -> hvd.allreduceAsync(round + "/" + call, Tensor.wrap(new int[] {1}), SUM))
                .toList();
        handles.forEach(handle -> expect(hvd.size(), handle.await()));
    }

    /** Each takes a plan of its own, so that the caches of plans are full early in the run. */
    private void newLengths() {
        int next = (hvd.rank() + 1) % hvd.size();
        int previous = (hvd.rank() + hvd.size() - 1) % hvd.size();
        for (int message = 0; message < 4; message++) {
            int length = 20_000 + random.nextInt(20_000);
            expect(1, hvd.sendReceive("long", ones(length), next, Tensor.wrap(new float[length]), previous));
        }
    }

    private void processSet(int length) {
        ProcessSet set = hvd.addProcessSet(IntStream.range(0, hvd.size())
                .filter(rank -> rank != round % hvd.size())
                .toArray());
        if (set.isMember()) {
            reductions(set, length);
            rows(set, length);
        }
        hvd.removeProcessSet(set);
    }

    private void table(int length) {
        Partitioning partitioning = round % 2 == 0 ? Partitioning.RANGE : Partitioning.CYCLIC;
        Table table = store.create(name("table"), DataType.FLOAT32, partitioning, hvd.size(), length);
        table.push(Cells.all(), ones(hvd.size() * length), Aggregator.ADD);
        store.barrier();
        table.pullAsync(Cells.rows(hvd.rank()))
                .thenAccept(row -> expect(hvd.size(), row))
                .join();
        store.barrier();
        store.destroy(table.name());
    }

    private void expect(double value, Tensor result) {
        double last = result.getDouble(result.elementCount() - 1);
        if (last != value) {
            throw new AssertionError("In round " + round + ", " + result + " ends in " + last + ", not " + value + ".");
        }
    }
}
