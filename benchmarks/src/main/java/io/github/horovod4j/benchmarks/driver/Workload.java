package io.github.horovod4j.benchmarks.driver;

import io.github.horovod4j.CallOption;
import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.benchmarks.driver.Order.Operation;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/**
 * An operation on its tensors, called the way a training loop would: one tensor by a blocking call, many by submitting
 * all and then awaiting all. A length is that of the input or the output, whichever is larger.
 */
final class Workload {
    /** A prime, so that a block that lands in the wrong place shows. */
    private static final int PERIOD = 1021;

    /** Checks go in pieces, so that they do not grow the heap. */
    private static final int CHUNK_LENGTH = 16_384;

    private final Horovod hvd;
    private final Operation operation;
    private final boolean onHeap;
    private final int share;
    private final int leftRank;
    private final int rightRank;
    private final List<String> names = new ArrayList<>();
    private final List<Tensor> inputs = new ArrayList<>();
    private final List<Tensor> outputs = new ArrayList<>();
    private final List<Handle<Tensor>> handles = new ArrayList<>();

    Workload(Horovod hvd, Order order, boolean onHeap) {
        this.hvd = hvd;
        this.onHeap = onHeap;
        operation = order.operation();
        share = order.lengths().get(0) / hvd.size();
        leftRank = (hvd.rank() + hvd.size() - 1) % hvd.size();
        rightRank = (hvd.rank() + 1) % hvd.size();
        int allShares = share * hvd.size();
        for (int length : order.lengths()) {
            names.add("gradient " + names.size());
            switch (operation) {
                case ALLGATHER -> add(allocate(share), allocate(allShares));
                case REDUCESCATTER -> add(allocate(allShares), allocate(share));
                case ALLTOALL -> add(allocate(allShares), allocate(allShares));
                case SENDRECEIVE -> add(allocate(length), allocate(length));
                default -> {
                    Tensor inPlace = allocate(length);
                    add(inPlace, inPlace);
                }
            }
        }
    }

    private Tensor allocate(int length) {
        return onHeap ? Tensor.wrap(new float[length]) : Tensor.allocate(DataType.FLOAT32, length);
    }

    private void add(Tensor input, Tensor output) {
        inputs.add(input);
        outputs.add(output);
    }

    void run() {
        if (inputs.size() == 1) {
            call(names.get(0), inputs.get(0), outputs.get(0));
            return;
        }
        handles.clear();
        for (int t = 0; t < inputs.size(); t++) {
            handles.add(hvd.allreduceAsync(names.get(t), inputs.get(t), ReduceOp.SUM));
        }
        handles.forEach(Handle::await);
    }

    private void call(String name, Tensor input, Tensor output) {
        switch (operation) {
            case BROADCAST -> hvd.broadcast(name, input, 0);
            case ALLGATHER -> hvd.allgather(name, input, CallOption.into(output));
            case REDUCESCATTER -> hvd.reduceScatter(name, input, ReduceOp.SUM, CallOption.into(output));
            case ALLTOALL -> hvd.alltoall(name, input, CallOption.into(output));
            case SENDRECEIVE -> hvd.sendReceive(name, input, rightRank, output, leftRank);
            default -> hvd.allreduce(name, input, ReduceOp.SUM);
        }
    }

    /** Writes known values, which also makes the kernel supply every page. */
    void reset() {
        for (int t = 0; t < inputs.size(); t++) {
            fill(outputs.get(t), t, i -> 0);
            fill(inputs.get(t), t, i -> value(hvd.rank(), i));
        }
    }

    /** Runs once on known values, and compares every element of the result. */
    void check() {
        reset();
        run();
        for (int t = 0; t < outputs.size(); t++) {
            verify(outputs.get(t), t);
        }
    }

    private static void fill(Tensor tensor, int shift, IntUnaryOperator valueAt) {
        for (int start = 0; start < tensor.elementCount(); start += CHUNK_LENGTH) {
            Tensor chunk = chunk(tensor, start);
            float[] values = new float[(int) chunk.elementCount()];
            for (int i = 0; i < values.length; i++) {
                values[i] = valueAt.applyAsInt(shift + start + i);
            }
            chunk.copyFrom(Tensor.wrap(values));
        }
    }

    private void verify(Tensor tensor, int shift) {
        for (int start = 0; start < tensor.elementCount(); start += CHUNK_LENGTH) {
            float[] values = chunk(tensor, start).toFloatArray();
            for (int i = 0; i < values.length; i++) {
                int expected = expected(shift + start + i);
                if (values[i] != expected) {
                    throw new IllegalStateException("rank " + hvd.rank() + ": " + operation + " left " + values[i]
                            + " at " + (start + i) + " of " + names.get(shift) + ", not " + expected);
                }
            }
        }
    }

    private static Tensor chunk(Tensor tensor, int start) {
        return tensor.slice(start, Math.min(tensor.elementCount(), (long) start + CHUNK_LENGTH));
    }

    private int expected(int i) {
        return switch (operation) {
            case BROADCAST -> value(0, i);
            case ALLGATHER -> value(i / share, i % share);
            case REDUCESCATTER -> sum(hvd.rank() * share + i);
            case ALLTOALL -> value(i / share, hvd.rank() * share + i % share);
            case SENDRECEIVE -> value(leftRank, i);
            default -> sum(i);
        };
    }

    private static int value(int rank, int i) {
        return 1 + i % PERIOD + rank * PERIOD;
    }

    private int sum(int i) {
        return (value(0, i) + value(hvd.size() - 1, i)) * hvd.size() / 2;
    }
}
