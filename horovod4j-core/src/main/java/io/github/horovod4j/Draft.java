package io.github.horovod4j;

import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Extent;
import io.github.horovod4j.internal.negotiation.Rows;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.negotiation.Topic;
import io.github.horovod4j.internal.runtime.Group;
import io.github.horovod4j.internal.runtime.Operands;
import io.github.horovod4j.internal.runtime.Request;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One rank's call once it has been checked: what all ranks must agree on, its memory, and in the end its results. */
final class Draft implements Operands {
    static final int MAX_GROUP_TENSORS = 1 << 16;

    private final Group group;
    private final Topic topic;
    private final List<Tensor> inputs;

    /** Where results go, or null if they are to be allocated. */
    private final @Nullable List<Tensor> outputs;

    private final @Nullable Extent extent;
    private final Reduction.@Nullable Combiner function;
    private final long patienceNanos;

    /** The inputs, until a result is found to be something else. */
    private List<Tensor> results;

    /** Throws a {@link Refusal} for anything that this rank can see is wrong. */
    Draft(String name, Ask ask, Group group) {
        this.group = group;
        Collective collective = ask.collective;
        inputs = tensorsOf(ask);
        results = inputs;
        if (ask.root < 0 || ask.root >= group.size()) {
            throw new Refusal("the root is " + ask.root + ", and must be from 0 to " + (group.size() - 1));
        }
        Choices choices = Choices.of(ask);
        Formula formula =
                collective.reduces() ? choices.formula(Refusal.present(ask.reduction, "reduction")) : Formula.NONE;
        long[] splits = collective == Collective.ALLTOALL ? alltoallSplits(ask.splits) : choices.splits();
        for (int part = 0; part < inputs.size(); part++) {
            checkType(collective, inputs.get(part).dataType(), formula);
            if (splits != null && (collective != Collective.SCATTER || group.rank() == ask.root)) {
                checkSplits(collective, splits, shapeOf(part).rows());
            }
        }
        if (splits != null && inputs.isEmpty()) {
            throw new Refusal("it has splits, but no tensor to split");
        }
        List<Long> sharedSplits = splits != null && collective == Collective.REDUCE_SCATTER
                ? Arrays.stream(splits).boxed().toList()
                : List.of();
        Topic latest = group.latestTopic(name);
        topic = latest != null && repeats(latest.signature(), ask, formula, sharedSplits)
                ? latest
                : group.topic(
                        name, new Signature(collective, parts(collective), formula, ask.root, sharedSplits, ask.label));
        outputs = outputsOf(choices.outputs(), ask.root);
        extent = collective.isRagged() ? ownExtent(splits, ask.root) : null;
        function = ask.reduction instanceof Reduction.Custom custom ? custom.combiner() : null;
        patienceNanos = choices.patienceNanos();
    }

    private static List<Tensor> tensorsOf(Ask ask) {
        List<Tensor> tensors =
                ask.grouped ? new ArrayList<>(Refusal.present(ask.tensors, "list of tensors")) : ask.tensors;
        if (tensors.size() > MAX_GROUP_TENSORS) {
            throw new Refusal("a group has at most " + MAX_GROUP_TENSORS + " tensors, not " + tensors.size());
        }
        for (int part = 0; part < tensors.size(); part++) {
            Refusal.present(tensors.get(part), "tensor");
        }
        return tensors;
    }

    private Shape shapeOf(int part) {
        return Storage.of(inputs.get(part)).shape();
    }

    private Shape agreedShape(Collective collective, int part) {
        return collective.isRagged() ? shapeOf(part).withRows(0) : shapeOf(part);
    }

    private List<Signature.Part> parts(Collective collective) {
        Signature.Part[] parts = new Signature.Part[inputs.size()];
        Arrays.setAll(parts, part -> new Signature.Part(inputs.get(part).dataType(), agreedShape(collective, part)));
        return List.of(parts);
    }

    /** Tells whether this call is like the last of its name, as it nearly always is, without making a signature. */
    private boolean repeats(Signature last, Ask ask, Formula formula, List<Long> splits) {
        boolean same = last.collective() == ask.collective
                && last.root() == ask.root
                && last.formula().equals(formula)
                && last.label().equals(ask.label)
                && last.splits().equals(splits)
                && last.parts().size() == inputs.size();
        for (int part = 0; same && part < inputs.size(); part++) {
            Signature.Part known = last.parts().get(part);
            same = known.type() == inputs.get(part).dataType()
                    && known.shape().equals(agreedShape(ask.collective, part));
        }
        return same;
    }

    private long[] alltoallSplits(long @Nullable [] given) {
        long rows = shapeOf(0).rows();
        if (given == null && rows % group.size() != 0) {
            throw new Refusal("its " + rows + " rows do not divide among " + group.size() + " ranks. Give it splits");
        }
        return given == null ? Rows.evenShares(rows, group.size()) : given.clone();
    }

    private static void checkType(Collective collective, DataType type, Formula formula) {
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

    private void checkSplits(Collective collective, long[] splits, long rows) {
        if (splits.length != group.size()) {
            throw new Refusal(
                    "it has " + splits.length + " splits, and needs one for each of the " + group.size() + " ranks");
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
        Collective collective = topic.signature().collective();
        boolean ownRows = collective.isRagged() || collective == Collective.REDUCE_SCATTER;
        if (given == null && ownRows) {
            return null;
        }
        List<Tensor> chosen = given == null ? inputs : given;
        if (chosen.size() != inputs.size()) {
            throw new Refusal("it has " + inputs.size() + " tensors but " + chosen.size() + " outputs");
        }
        boolean onlyRead = given == null
                && (collective == Collective.BROADCAST
                        ? group.rank() == root
                        : collective == Collective.REDUCE && group.rank() != root);
        for (int part = 0; part < inputs.size(); part++) {
            if (given != null) {
                checkOutput(part, Refusal.present(given.get(part), "output"), ownRows);
            }
            if (!onlyRead && Storage.of(chosen.get(part)).memory().isReadOnly()) {
                throw new Refusal("its buffer is read-only, and the result is written there");
            }
        }
        if (!onlyRead && (given != null || inputs.size() > 1)) {
            Overlaps.check(inputs, chosen, !ownRows);
        }
        return chosen;
    }

    private void checkOutput(int part, Tensor output, boolean ownRows) {
        Shape wanted = shapeOf(part);
        Shape shape = Storage.of(output).shape();
        if (output.dataType() != inputs.get(part).dataType()
                || !(ownRows ? shape.withRows(0).equals(wanted.withRows(0)) : shape.equals(wanted))) {
            throw new Refusal("its output is " + output + ", and must be "
                    + inputs.get(part).dataType() + (ownRows ? wanted.toStringWithAnyRows() : wanted));
        }
        long share = topic.signature().collective() == Collective.REDUCE_SCATTER
                ? topic.signature().shares(part, group.size())[group.rank()]
                : 0;
        if (shape.rows() < share) {
            throw new Refusal("it would receive " + share + " rows, but its output has " + shape.rows());
        }
    }

    private Extent ownExtent(long @Nullable [] splits, int root) {
        Collective collective = topic.signature().collective();
        long[] offered = rowsOf(inputs);
        if (collective == Collective.SCATTER && group.rank() != root) {
            offered = new long[0];
        } else if (collective.dealsRows()) {
            offered = splits == null ? Rows.evenShares(offered[0], group.size()) : splits;
        }
        return new Extent(group.rank(), offered, outputs == null ? new long[0] : rowsOf(outputs));
    }

    private static long[] rowsOf(List<Tensor> tensors) {
        return tensors.stream()
                .mapToLong(tensor -> Storage.of(tensor).shape().rows())
                .toArray();
    }

    @Override
    public Memory input(int part) {
        return Storage.of(inputs.get(part)).memory();
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public Memory output(int part, long rows) {
        Tensor room = outputs == null
                ? Tensor.allocate(
                        inputs.get(part).dataType(),
                        shapeOf(part).withRows(rows).toArray())
                : outputs.get(part);
        Tensor result = Storage.of(room).shape().rows() == rows ? room : room.slice(0, rows);
        if (result != results.get(part)) {
            results = results == inputs ? new ArrayList<>(inputs) : results;
            results.set(part, result);
        }
        return Storage.of(result).memory();
    }

    @Override
    public @Nullable Extent extent() {
        return extent;
    }

    @Override
    public Reduction.@Nullable Combiner function() {
        return function;
    }

    @Override
    public long patienceNanos() {
        return patienceNanos;
    }

    Topic topic() {
        return topic;
    }

    Tensor tensor(Request ended) {
        return results.get(0);
    }

    List<Tensor> tensors(Request ended) {
        return List.copyOf(results);
    }

    /** Returns the result of a ragged collective with the rows that came from each rank. */
    AlltoallResult withSplits(Request ended) {
        return new AlltoallResult(
                results.get(0), new Rows(topic.signature(), ended.turnout(), group.size()).received(0, group.rank()));
    }
}
