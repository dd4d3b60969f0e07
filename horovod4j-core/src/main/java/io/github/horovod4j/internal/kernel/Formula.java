package io.github.horovod4j.internal.kernel;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * A reduction in full: {@code postscale * op(prescale * x)}.
 *
 * @param function the name of a user's function that takes the place of {@code op}, or empty
 * @param overActiveRanks whether an average leaves joined ranks out of its divisor
 */
public record Formula(ReduceOp op, String function, double prescale, double postscale, boolean overActiveRanks) {
    private static final List<ReduceOp> OPS = List.of(ReduceOp.values());

    private static final Map<ReduceOp, Formula> PLAIN = new EnumMap<>(ReduceOp.class);

    static {
        OPS.forEach(op -> PLAIN.put(op, new Formula(op, "", 1, 1, false)));
    }

    /** What collectives that reduce nothing carry. */
    public static final Formula NONE = of(ReduceOp.SUM);

    public static Formula of(ReduceOp op) {
        return requireNonNull(PLAIN.get(op));
    }

    public static Formula read(WireReader in) {
        Formula read = new Formula(in.choice(OPS), in.text(), in.real(), in.real(), in.flag());
        // The same instance as a call's, which then compares by reference.
        return read.function.isEmpty() && !read.isScaled() && !read.overActiveRanks ? of(read.op) : read;
    }

    public void write(WireWriter out) {
        out.choice(op).text(function).real(prescale).real(postscale).flag(overActiveRanks);
    }

    public boolean isScaled() {
        return prescale != 1 || postscale != 1;
    }

    /** Tells whether each element can be reduced on its own, by the library. Only then can tensors be fused. */
    public boolean isElementwise() {
        return function.isEmpty() && op != ReduceOp.ADASUM;
    }

    @Override
    public String toString() {
        return (function.isEmpty() ? op.name() : '"' + function + '"')
                + (prescale == 1 ? "" : ", prescale " + prescale)
                + (postscale == 1 ? "" : ", postscale " + postscale)
                + (overActiveRanks ? ", over active ranks" : "");
    }
}
