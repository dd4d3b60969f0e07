package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.algorithm.Algorithms;
import io.github.horovod4j.internal.algorithm.ReduceTask;
import io.github.horovod4j.internal.algorithm.Transfer;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.negotiation.Batch;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.negotiation.Rows;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Turns a batch of agreed calls into a transfer: finds each tensor's input, output and sizes for the algorithms. */
final class Planner {
    private final Algorithms algorithms;
    private final Members members;
    private final int rank;

    Planner(Algorithms algorithms, Members members, int rank) {
        this.algorithms = algorithms;
        this.members = members;
        this.rank = rank;
    }

    Transfer plan(Batch<Request> batch) {
        return new Planner(algorithms.using(batch.tactic()), members, rank).plan(batch.calls());
    }

    private Transfer plan(List<Request> batch) {
        Request first = batch.get(0);
        Signature signature = first.signature();
        if (signature.collective() == Collective.JOIN) {
            return algorithms.broadcast(first.input(0), first.input(0), 0);
        }
        return signature.isFusable()
                ? fused(batch)
                : Algorithms.inTurn(signature.parts().size(), part -> single(first, part));
    }

    /** The tensors of one type in a batch. */
    private record Strand(DataType type, List<Memory> inputs, List<Memory> outputs) {}

    /** Fusion copies nothing here. Tensors of a type are seen as one run, which is packed as it is sent. */
    private Transfer fused(List<Request> batch) {
        Request first = batch.get(0);
        boolean isSource = first.signature().collective() == Collective.BROADCAST
                && first.signature().root() == rank;
        Map<DataType, Strand> byType = new EnumMap<>(DataType.class);
        for (Request request : batch) {
            List<Signature.Part> parts = request.signature().parts();
            for (int part = 0; part < parts.size(); part++) {
                Strand strand = byType.computeIfAbsent(
                        parts.get(part).type(), type -> new Strand(type, new ArrayList<>(), new ArrayList<>()));
                strand.inputs.add(request.input(part));
                Memory output = request.output(part, parts.get(part).shape().rows());
                // The root's own tensor may be read-only, and must not be written along with its neighbours' outputs.
                strand.outputs.add(
                        isSource && output.equals(request.input(part))
                                ? Memory.voidOf(output.carrier(), output.length())
                                : output);
            }
        }
        List<Strand> strands = List.copyOf(byType.values());
        return Algorithms.inTurn(strands.size(), index -> {
            Strand strand = strands.get(index);
            Memory input = Memory.chain(strand.inputs);
            Memory output = strand.outputs.equals(strand.inputs) ? input : Memory.chain(strand.outputs);
            return first.signature().collective() == Collective.BROADCAST
                    ? algorithms.broadcast(input, output, first.signature().root())
                    : algorithms.allreduce(reduce(first, new Signature.Part(strand.type, Shape.SCALAR), input, output));
        });
    }

    private Transfer single(Request request, int part) {
        Signature signature = request.signature();
        Signature.Part spec = signature.parts().get(part);
        Memory input = request.input(part);
        long rowElements = spec.shape().elementsPerRow();
        if (signature.collective().isRagged()) {
            Rows rows = new Rows(signature, request.turnout(), members.size());
            Memory output = request.output(part, rows.totalReceived(part, rank));
            long[] received = times(rows.received(part, rank), rowElements);
            return signature.collective().gathersEverywhere()
                    ? algorithms.allgather(input, output, received)
                    : algorithms.exchange(input, times(rows.sent(part, rank), rowElements), output, received);
        }
        if (signature.collective() == Collective.REDUCE_SCATTER) {
            long[] shares = signature.shares(part, members.size());
            return algorithms.reduceScatter(
                    reduce(request, spec, input, request.output(part, shares[rank])), times(shares, rowElements));
        }
        boolean keepsResult = signature.collective() != Collective.REDUCE || signature.root() == rank;
        ReduceTask task = reduce(
                request,
                spec,
                input,
                keepsResult
                        ? request.output(part, spec.shape().rows())
                        : Memory.voidOf(input.carrier(), input.length()));
        return switch (signature.collective()) {
            case REDUCE -> algorithms.reduce(task, signature.root());
            case EXCLUSIVE_SCAN ->
                algorithms.exclusiveScan(task, request.turnout().joined().nextClearBit(0));
            default -> algorithms.allreduce(task);
        };
    }

    private ReduceTask reduce(Request request, Signature.Part spec, Memory input, Memory output) {
        Formula formula = request.signature().formula();
        ReduceTask.ThrowListener onThrow = (member, reason, cause) -> request.spoil(new OperationFailedException(
                members.jobRank(member),
                "Cannot finish " + Words.operation(request.name()) + ": the reduction " + formula + " threw on rank "
                        + members.jobRank(member) + ": " + reason,
                cause));
        return new ReduceTask(
                spec.type(),
                spec.shape(),
                formula,
                request.turnout().divisor(formula, members.size()),
                input,
                output,
                request.function(),
                onThrow);
    }

    private static long[] times(long[] rows, long rowElements) {
        return Arrays.stream(rows).map(count -> count * rowElements).toArray();
    }
}
