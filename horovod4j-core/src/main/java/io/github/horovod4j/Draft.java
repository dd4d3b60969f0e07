package io.github.horovod4j;

import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Extent;
import io.github.horovod4j.internal.negotiation.Rows;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.runtime.Group;
import io.github.horovod4j.internal.runtime.Operands;
import io.github.horovod4j.internal.runtime.Request;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One rank's call once it has been checked: what all ranks must agree on, its memory, and in the end its results. */
final class Draft {
    static final int MAX_GROUP_TENSORS = 1 << 16;

    private final Collective collective;
    private final int rank;
    private final int size;
    private final Tensor[] inputs;

    /** Where results go, or null if they are to be allocated. */
    private final @Nullable List<Tensor> outputs;

    private final Tensor[] results;
    private final Signature signature;
    private final Operands operands;

    /** Throws a {@link Refusal} for anything that this rank can see is wrong. */
    Draft(Ask ask, Group group) {
        collective = ask.collective;
        rank = group.rank();
        size = group.size();
        inputs = tensorsOf(ask);
        if (ask.root < 0 || ask.root >= size) {
            throw new Refusal("the root is " + ask.root + ", and must be from 0 to " + (size - 1));
        }
        Choices choices = Choices.of(ask);
        Formula formula =
                collective.reduces() ? choices.formula(Refusal.present(ask.reduction, "reduction")) : Formula.NONE;
        long[] splits = collective == Collective.ALLTOALL ? alltoallSplits(ask.splits) : choices.splits();
        Signature.Part[] parts = new Signature.Part[inputs.length];
        Memory[] memories = new Memory[inputs.length];
        for (int part = 0; part < inputs.length; part++) {
            Storage storage = Storage.of(inputs[part]);
            checkType(inputs[part].dataType(), formula);
            if (splits != null && (collective != Collective.SCATTER || rank == ask.root)) {
                checkSplits(splits, storage.shape().rows());
            }
            parts[part] = new Signature.Part(
                    inputs[part].dataType(),
                    collective.isRagged() ? storage.shape().withRows(0) : storage.shape());
            memories[part] = storage.memory();
        }
        boolean sharedSplits = splits != null && collective == Collective.REDUCE_SCATTER;
        signature = new Signature(
                collective,
                List.of(parts),
                formula,
                ask.root,
                sharedSplits ? Arrays.stream(splits).boxed().toList() : List.of(),
                ask.label);
        outputs = outputsOf(choices.outputs(), ask.root);
        results = inputs.clone();
        operands = new Operands(
                Arrays.asList(memories),
                this::provide,
                collective.isRagged() ? extent(splits, ask.root) : null,
                ask.reduction instanceof Reduction.Custom custom ? custom.function() : null);
    }

    private static Tensor[] tensorsOf(Ask ask) {
        Tensor[] tensors = Refusal.present(ask.tensors, "list of tensors").toArray(new Tensor[0]);
        if (tensors.length > MAX_GROUP_TENSORS) {
            throw new Refusal("a group has at most " + MAX_GROUP_TENSORS + " tensors, not " + tensors.length);
        }
        for (Tensor tensor : tensors) {
            Refusal.present(tensor, "tensor");
        }
        return tensors;
    }

    private long[] alltoallSplits(long @Nullable [] given) {
        long rows = Storage.of(inputs[0]).shape().rows();
        if (given == null && rows % size != 0) {
            throw new Refusal("its " + rows + " rows do not divide among " + size + " ranks. Give it splits");
        }
        return given == null ? Rows.evenShares(rows, size) : given.clone();
    }

    private void checkType(DataType type, Formula formula) {
        if (type == DataType.BOOL && (formula.op() == ReduceOp.AVERAGE || formula.isScaled())) {
            throw new Refusal("BOOL has no AVERAGE and cannot be scaled. Use MIN for and, or MAX for or");
        }
        if (formula.op() == ReduceOp.ADASUM && !type.isFloatingPoint()) {
            throw new Refusal("ADASUM takes floating-point tensors, not " + type);
        }
        if (collective == Collective.EXCLUSIVE_SCAN && (!formula.isElementwise() || formula.op() == ReduceOp.AVERAGE)) {
            throw new Refusal("exclusiveScan takes SUM, MIN, MAX or PRODUCT");
        }
    }

    private void checkSplits(long[] splits, long rows) {
        if (splits.length != size) {
            throw new Refusal("it has " + splits.length + " splits, and needs one for each of the " + size + " ranks");
        }
        long spare = rows;
        for (long split : splits) {
            spare = split < 0 || spare < 0 ? -1 : spare - split;
        }
        // As in Horovod, an alltoall may leave rows unsent, so that one buffer can serve for many calls.
        if (spare < 0 || (spare > 0 && collective != Collective.ALLTOALL)) {
            throw new Refusal(
                    "its splits " + Arrays.toString(splits) + " do not fit the " + rows + " rows of its tensor");
        }
    }

    private @Nullable List<Tensor> outputsOf(@Nullable List<Tensor> given, int root) {
        boolean ownRows = collective.isRagged() || collective == Collective.REDUCE_SCATTER;
        if (given == null && ownRows) {
            return null;
        }
        List<Tensor> chosen = given == null ? Arrays.asList(inputs) : given;
        if (chosen.size() != inputs.length) {
            throw new Refusal("it has " + inputs.length + " tensors but " + chosen.size() + " outputs");
        }
        boolean onlyRead = given == null
                && (collective == Collective.BROADCAST
                        ? rank == root
                        : collective == Collective.REDUCE && rank != root);
        for (int part = 0; part < inputs.length; part++) {
            if (given != null) {
                checkOutput(part, Refusal.present(given.get(part), "output"), ownRows);
            }
            if (!onlyRead && Storage.of(chosen.get(part)).memory().isReadOnly()) {
                throw new Refusal("its buffer is read-only, and the result is written there");
            }
        }
        if (!onlyRead && (given != null || inputs.length > 1)) {
            Overlaps.check(Arrays.asList(inputs), chosen, !ownRows);
        }
        return chosen;
    }

    private void checkOutput(int part, Tensor output, boolean ownRows) {
        Shape wanted = Storage.of(inputs[part]).shape();
        Shape shape = Storage.of(output).shape();
        if (output.dataType() != inputs[part].dataType()
                || !(ownRows ? shape.withRows(0).equals(wanted.withRows(0)) : shape.equals(wanted))) {
            throw new Refusal("its output is " + output + ", and must be " + inputs[part].dataType()
                    + (ownRows ? wanted.toStringWithAnyRows() : wanted));
        }
        long share = collective == Collective.REDUCE_SCATTER ? signature.shares(part, size)[rank] : 0;
        if (shape.rows() < share) {
            throw new Refusal("it would receive " + share + " rows, but its output has " + shape.rows());
        }
    }

    private Extent extent(long @Nullable [] splits, int root) {
        long[] offered = rowsOf(Arrays.asList(inputs));
        if (collective == Collective.SCATTER && rank != root) {
            offered = new long[0];
        } else if (collective.dealsRows()) {
            offered = splits == null ? Rows.evenShares(offered[0], size) : splits;
        }
        return new Extent(rank, offered, outputs == null ? new long[0] : rowsOf(outputs));
    }

    private static long[] rowsOf(List<Tensor> tensors) {
        return tensors.stream()
                .mapToLong(tensor -> Storage.of(tensor).shape().rows())
                .toArray();
    }

    private Memory provide(int part, long rows) {
        Tensor result = outputs == null
                ? Tensor.allocate(
                        inputs[part].dataType(),
                        Storage.of(inputs[part]).shape().withRows(rows).toArray())
                : outputs.get(part);
        results[part] = Storage.of(result).shape().rows() == rows ? result : result.slice(0, rows);
        return Storage.of(results[part]).memory();
    }

    Signature signature() {
        return signature;
    }

    Operands operands() {
        return operands;
    }

    Tensor tensor(Request ended) {
        return results[0];
    }

    List<Tensor> tensors(Request ended) {
        return List.of(results);
    }

    /** Returns the result of a ragged collective with the rows that came from each rank. */
    AlltoallResult withSplits(Request ended) {
        return new AlltoallResult(results[0], new Rows(signature, ended.turnout(), size).received(0, rank));
    }
}
