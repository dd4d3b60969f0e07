package io.github.horovod4j;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.engine.Pipeline;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.Results;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.SparseRows;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Sparse allreduce: every rank gathers all indices and rows, and adds up the rows of each index in rank order. */
final class SparseCalls {
    private static final int PIECE_ELEMENTS = 4096;

    private SparseCalls() {}

    static Handle<SparseRows> allreduce(
            Calls calls, String name, SparseRows sparse, ReduceOp op, CallOption[] options, boolean blocking) {
        Pipeline pipeline = calls.pipelineFor(name);
        AtomicReference<Formula> formula = new AtomicReference<>();
        Supplier<Call> call = () -> {
            formula.set(formulaOf(op, options));
            return call(sparse, requireNonNull(formula.get()), options);
        };
        // The merge is made once, however often the handle is awaited.
        Map<Request, SparseRows> merged = new ConcurrentHashMap<>(1);
        Function<Request, SparseRows> merge = request -> {
            List<Tensor> gathered = request.results();
            Formula agreed = requireNonNull(formula.get());
            int divisor = request.participants.divisor(agreed, pipeline.size());
            return merge(
                    gathered.get(0),
                    gathered.get(1),
                    new Reducers().get(gathered.get(1).dataType(), agreed, divisor));
        };
        return new Handle<>(
                calls.job(),
                calls.submit(pipeline, name, call, blocking),
                ended -> merged.computeIfAbsent(ended, merge));
    }

    private static Formula formulaOf(ReduceOp op, CallOption[] options) {
        Call call = new Call(Collective.ALLREDUCE, List.of(), options).by(Refusal.present(op, "reduction"));
        Formula formula = call.checkedFormula();
        if (call.option(CallOption.Kind.INTO) != null) {
            throw new Refusal("CallOption.into does not apply to sparseAllreduce");
        }
        return formula;
    }

    private static Call call(SparseRows sparse, Formula formula, CallOption[] options) {
        ReduceOp op = formula.op();
        Tensor indices = Refusal.present(Refusal.present(sparse, "tensor").indices(), "tensor of indices");
        Tensor rows = Refusal.present(sparse.rows(), "tensor of rows");
        if ((op != ReduceOp.SUM && op != ReduceOp.AVERAGE) || rows.dataType() == DataType.BOOL) {
            throw new Refusal(
                    "sparseAllreduce takes a SUM or AVERAGE of numbers, not " + op + " of " + rows.dataType());
        }
        if ((indices.dataType() != DataType.INT32 && indices.dataType() != DataType.INT64)
                || indices.shape().length != 1) {
            throw new Refusal("its indices are " + indices + ", and must be INT32 or INT64 of one dimension");
        }
        if (indices.elementCount() != Storage.of(rows).shape().rows()) {
            throw new Refusal("it has " + indices.elementCount() + " indices for the rows " + rows);
        }
        if (LongStream.range(0, indices.elementCount()).anyMatch(i -> indices.getLong(i) < 0)) {
            throw new Refusal("one of its indices is negative");
        }
        CallOption[] waits = Stream.of(options)
                .filter(option -> option.kind == CallOption.Kind.EXPECT_WAIT)
                .toArray(CallOption[]::new);
        return new Call(Collective.ALLGATHER, List.of(indices, rows), waits).as("sparseAllreduce(" + formula + ")");
    }

    private static SparseRows merge(Tensor indices, Tensor rows, Reducer reducer) {
        long[] gathered = indices.toLongArray();
        long[] distinct = LongStream.of(gathered).sorted().distinct().toArray();
        // For each distinct index its first row, and for each row the next with the same index.
        int[] first = new int[distinct.length];
        int[] next = new int[gathered.length];
        Arrays.fill(first, -1);
        for (int row = gathered.length - 1; row >= 0; row--) {
            int target = Arrays.binarySearch(distinct, gathered[row]);
            next[row] = first[target];
            first[target] = row;
        }
        Shape shape = Storage.of(rows).shape();
        Tensor merged = Results.allocate(rows.dataType(), shape.withRows(distinct.length));
        Memory source = Storage.of(rows).memory();
        Packet sum = Packet.onHeap(PIECE_ELEMENTS * reducer.partialBytes());
        long width = shape.elementsPerRow();
        for (int target = 0; target < distinct.length; target++) {
            for (long column = 0; column < width; column += PIECE_ELEMENTS) {
                int count = (int) Math.min(PIECE_ELEMENTS, width - column);
                reducer.begin(source, first[target] * width + column, sum, count);
                for (int row = next[first[target]]; row >= 0; row = next[row]) {
                    reducer.extend(sum, source, row * width + column, sum, count);
                }
                reducer.finish(sum, count, Storage.of(merged).memory(), target * width + column);
            }
        }
        return new SparseRows(
                Results.allocate(indices.dataType(), Shape.of(distinct.length)).copyFrom(Tensor.wrap(distinct)),
                merged);
    }
}
