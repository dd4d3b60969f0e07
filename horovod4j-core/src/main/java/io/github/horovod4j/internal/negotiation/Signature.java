package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.wire.WireReader;
import io.github.horovod4j.internal.wire.WireWriter;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.List;

/**
 * Everything about a call that must be the same on all ranks. Fields that a collective does not use are constant.
 *
 * @param refusal why the call was refused, or empty
 */
public record Signature(Collective collective, DataType type, Shape shape, ReduceOp op, int root, String refusal) {
    private static final List<Collective> COLLECTIVES = List.of(Collective.values());
    private static final List<DataType> TYPES = List.of(DataType.values());
    private static final List<ReduceOp> OPS = List.of(ReduceOp.values());
    private static final Shape NOTHING = Shape.of(0);

    public static final Signature BARRIER =
            new Signature(Collective.BARRIER, DataType.INT8, NOTHING, ReduceOp.SUM, 0, "");

    public static Signature allreduce(DataType type, Shape shape, ReduceOp op) {
        return new Signature(Collective.ALLREDUCE, type, shape, op, 0, "");
    }

    public static Signature broadcast(DataType type, Shape shape, int root) {
        return new Signature(Collective.BROADCAST, type, shape, ReduceOp.SUM, root, "");
    }

    public static Signature refused(String why) {
        return new Signature(Collective.REFUSED, DataType.INT8, NOTHING, ReduceOp.SUM, 0, why);
    }

    static Signature read(WireReader in) {
        return new Signature(
                in.choice(COLLECTIVES),
                in.choice(TYPES),
                Shape.of(in.numbers()),
                in.choice(OPS),
                in.number(Integer.MAX_VALUE),
                in.text());
    }

    void write(WireWriter out) {
        out.choice(collective)
                .choice(type)
                .numbers(shape.toArray())
                .choice(op)
                .number(root)
                .text(refusal);
    }

    long bytes() {
        return shape.elementCount() * type.bytes();
    }

    /** Tells whether the two tensors can be laid end to end and treated as one. */
    boolean fusesWith(Signature other) {
        return collective == other.collective && type == other.type && op == other.op && root == other.root;
    }

    /** Completes the sentence "rank 1 ...". */
    String describe() {
        return switch (collective) {
            case ALLREDUCE -> "called allreduce(" + op + ") on " + type + shape;
            case BROADCAST -> "called broadcast(root " + root + ") on " + type + shape;
            case BARRIER -> "called barrier";
            case REFUSED -> "was refused, because " + refusal;
        };
    }
}
