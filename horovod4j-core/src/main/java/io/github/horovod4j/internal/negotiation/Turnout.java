package io.github.horovod4j.internal.negotiation;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Who takes part in an operation, and with how much. Not changed once made.
 *
 * @param joined the ranks that have joined, and so give nothing
 * @param extents of the other ranks, in a ragged collective
 */
public record Turnout(BitSet joined, List<Extent> extents) {
    /** The common case: every rank, and all with the same shape. */
    public static final Turnout FULL = new Turnout(new BitSet(), List.of());

    static Turnout read(WireReader in) {
        BitSet joined = BitSet.valueOf(in.numbers());
        Extent[] extents = new Extent[in.count()];
        Arrays.setAll(extents, i -> Extent.read(in));
        return new Turnout(joined, List.of(extents));
    }

    void write(WireWriter out) {
        out.numbers(joined.toLongArray()).number(extents.size());
        extents.forEach(extent -> extent.write(out));
    }

    @SuppressWarnings("ReferenceEquality")
    boolean isFull() {
        return this == FULL || (joined.isEmpty() && extents.isEmpty());
    }

    Turnout and(Turnout other) {
        if (isFull() || other.isFull()) {
            return isFull() ? other : this;
        }
        BitSet both = (BitSet) joined.clone();
        both.or(other.joined);
        return new Turnout(
                both, Stream.concat(extents.stream(), other.extents.stream()).toList());
    }

    /** Returns what an average divides by. */
    public int divisor(Formula formula, int size) {
        return formula.overActiveRanks() ? size - joined.cardinality() : size;
    }

    /** Returns why ranks that agree on an operation still cannot run it. Every rank finds the same. */
    @Nullable
    OperationFailedException objection(Topic topic, Members members) {
        Signature signature = topic.signature();
        if (signature.collective().hasRoot() && joined.get(signature.root())) {
            return refusal(
                    topic,
                    members.jobRank(signature.root()),
                    "is its root, and has joined. Choose a root that is still working");
        }
        if ((signature.collective().dealsRows() || signature.collective() == Collective.REGROUP) && !joined.isEmpty()) {
            return refusal(
                    topic,
                    members.jobRank(joined.nextSetBit(0)),
                    "has joined, and " + (signature.label().isEmpty() ? signature.collective() : signature.label())
                            + " needs every rank");
        }
        Rows rows = extents.isEmpty() ? null : new Rows(signature, this, members.size());
        for (Extent extent : extents) {
            for (int part = 0; part < extent.room().length; part++) {
                long needed = requireNonNull(rows).totalReceived(part, extent.rank());
                if (needed > extent.room()[part]) {
                    return refusal(
                            topic,
                            members.jobRank(extent.rank()),
                            "would receive " + needed + " rows, but its output has " + extent.room()[part]
                                    + ". Give it a larger one");
                }
            }
        }
        return null;
    }

    private static OperationFailedException refusal(Topic topic, int rank, String why) {
        return new OperationFailedException(
                rank, "Cannot run " + Words.operation(topic.name()) + ": rank " + rank + " " + why + ".", null);
    }
}
