package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.AlltoallResult;
import io.github.horovod4j.CallOption;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.ProcessSet;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.Tag;
import net.jqwik.api.constraints.IntRange;

/** Random programs of operations, sets, shapes, orders and joins, each checked against a serial account. */
@Tag("slow")
class RandomProgramsTest {
    private static final int MAX_OPERATIONS = 30;

    private enum Kind {
        ALLREDUCE,
        REDUCE,
        BROADCAST,
        ALLGATHER,
        GATHER,
        SCAN,
        REDUCE_SCATTER,
        SCATTER,
        ALLTOALL
    }

    /** One operation, which every rank draws alike. {@code set} indexes the communicators. */
    private record Operation(
            int index, int set, Kind kind, DataType type, ReduceOp op, int rows, int width, int rootDraw) {
        static Operation draw(int index, int sets, Random random) {
            DataType type = DataType.values()[random.nextInt(DataType.values().length)];
            ReduceOp op = AllreduceContract.OPS.get(
                    random.nextInt(type == DataType.BOOL ? 1 : 0, AllreduceContract.OPS.size()));
            Kind kind = random.nextInt(3) == 0 ? Kind.ALLREDUCE : Kind.values()[random.nextInt(Kind.values().length)];
            int rows = random.nextInt(30) == 0 ? 9_000 : random.nextInt(9);
            return new Operation(
                    index,
                    random.nextInt(sets),
                    kind,
                    type,
                    kind == Kind.SCAN && op == ReduceOp.AVERAGE ? ReduceOp.SUM : op,
                    rows,
                    random.nextInt(4),
                    random.nextInt(100));
        }

        Tensor input(int member) {
            boolean ragged = kind == Kind.ALLGATHER || kind == Kind.GATHER || kind == Kind.ALLTOALL;
            return Model.rows(type, ragged ? (long) rows * ((member + index) % 3) : rows, width, member, index);
        }
    }

    @Property(tries = 60, seed = "1", shrinking = ShrinkingMode.OFF)
    void matchTheSerialModel(@ForAll long seed, @ForAll @IntRange(min = 1, max = 12) int size, @ForAll Fabric fabric) {
        Map<String, String> settings = Map.of(
                "HOROVOD_FUSION_THRESHOLD", Integer.toString(new Random(seed).nextInt(3) * 300),
                "HOROVOD_CACHE_CAPACITY", Integer.toString(new Random(seed + 1).nextInt(3) * 8),
                "HOROVOD_DETERMINISTIC", Boolean.toString(seed % 4 == 0));
        fabric.run(size, settings, hvd -> run(hvd, new Random(seed)));
    }

    private static void run(Horovod hvd, Random shared) {
        List<Communicator> sets = new ArrayList<>(List.of(hvd));
        for (int i = 0; i < 2; i++) {
            int certain = shared.nextInt(hvd.size());
            sets.add(hvd.addProcessSet(IntStream.range(0, hvd.size())
                    .filter(rank -> shared.nextBoolean() || rank == certain)
                    .toArray()));
        }
        for (int epoch = 0; epoch < 2; epoch++) {
            List<Operation> program = IntStream.range(0, MAX_OPERATIONS)
                    .mapToObj(index -> Operation.draw(index, sets.size(), shared))
                    .toList();
            int[] joinsAfter = IntStream.range(0, hvd.size())
                    .map(rank -> shared.nextInt(3) == 0 ? shared.nextInt(MAX_OPERATIONS) : MAX_OPERATIONS)
                    .toArray();
            List<Operation> own = new ArrayList<>(program.subList(0, joinsAfter[hvd.rank()]));
            Collections.shuffle(own, new Random(shared.nextLong() + hvd.rank()));
            List<Runnable> checks = new ArrayList<>();
            for (Operation operation : own) {
                Communicator ranks = sets.get(operation.set);
                int[] jobRanks = ranks instanceof ProcessSet set
                        ? set.ranks()
                        : IntStream.range(0, hvd.size()).toArray();
                if (ranks.rank() >= 0) {
                    checks.add(start(
                            ranks,
                            operation,
                            IntStream.range(0, ranks.size())
                                    .filter(member -> operation.index < joinsAfter[jobRanks[member]])
                                    .boxed()
                                    .toList()));
                }
            }
            if (hvd.rank() % 2 == 0) {
                checks.forEach(Runnable::run);
            }
            hvd.join();
            checks.forEach(Runnable::run);
        }
    }

    /** Starts an operation, and returns the check of its outcome. */
    private static Runnable start(Communicator ranks, Operation operation, List<Integer> active) {
        String name = "operation " + operation.index;
        Tensor own = operation.input(ranks.rank());
        int root = operation.rootDraw % ranks.size();
        CallOption[] options =
                operation.op == ReduceOp.AVERAGE ? new CallOption[] {CallOption.overActiveRanks()} : new CallOption[0];
        Handle<?> handle = switch (operation.kind) {
            case ALLREDUCE -> ranks.allreduceAsync(name, own, operation.op, options);
            case REDUCE -> ranks.reduceAsync(name, own, operation.op, root, options);
            case BROADCAST -> ranks.broadcastAsync(name, own, root);
            case ALLGATHER -> ranks.allgatherAsync(name, own);
            case GATHER -> ranks.gatherAsync(name, own, root);
            case SCAN -> ranks.exclusiveScanAsync(name, own, operation.op);
            case REDUCE_SCATTER -> ranks.reduceScatterAsync(name, own, operation.op);
            case SCATTER -> ranks.scatterAsync(name, own, root);
            case ALLTOALL -> ranks.alltoallAsync(name, own, Model.evenSplits(own.shape()[0], ranks.size()));
        };
        boolean impossible = switch (operation.kind) {
            case REDUCE, BROADCAST, GATHER -> !active.contains(root);
            case REDUCE_SCATTER, SCATTER, ALLTOALL -> active.size() < ranks.size();
            default -> false;
        };
        if (impossible) {
            return () -> assertThatThrownBy(handle::await)
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContaining("has joined");
        }
        return () -> check(
                handle.await() instanceof AlltoallResult result ? result.tensor() : (Tensor) handle.await(),
                ranks,
                operation,
                active,
                root);
    }

    private static void check(Tensor result, Communicator ranks, Operation operation, List<Integer> active, int root) {
        List<Tensor> inputs = active.stream().map(operation::input).toList();
        UnaryOperator<Tensor> share =
                whole -> Model.share(whole, Model.evenSplits(whole.shape()[0], ranks.size()), ranks.rank());
        boolean isRoot = ranks.rank() == root;
        switch (operation.kind) {
            case ALLREDUCE -> Model.assertReduced(result, inputs, operation.op);
            case REDUCE ->
                Model.assertReduced(result, isRoot ? inputs : List.of(operation.input(ranks.rank())), operation.op);
            case BROADCAST -> Model.assertSame(result, operation.input(root));
            case ALLGATHER -> Model.assertSame(result, Model.concatenate(inputs));
            case GATHER ->
                Model.assertSame(
                        result,
                        isRoot ? Model.concatenate(inputs) : inputs.get(0).slice(0, 0));
            case REDUCE_SCATTER ->
                Model.assertReduced(result, inputs.stream().map(share).toList(), operation.op);
            case SCATTER -> Model.assertSame(result, share.apply(operation.input(root)));
            case ALLTOALL ->
                Model.assertSame(
                        result, Model.concatenate(inputs.stream().map(share).toList()));
            case SCAN -> {
                if (active.indexOf(ranks.rank()) > 0) {
                    Model.assertReduced(result, inputs.subList(0, active.indexOf(ranks.rank())), operation.op);
                }
            }
        }
    }
}
