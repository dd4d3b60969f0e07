package io.github.horovod4j;

import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The options of one call, checked against its collective. */
final class Choices {
    private static final Choices NONE = new Choices(new EnumMap<>(CallOption.Kind.class));

    /** Ten years is never, and a deadline so far off still fits in nanoseconds. */
    private static final double MAX_PATIENCE_SECONDS = Duration.ofDays(3650).toSeconds();

    private final Map<CallOption.Kind, CallOption> byKind;

    private Choices(Map<CallOption.Kind, CallOption> byKind) {
        this.byKind = byKind;
    }

    static Choices of(Ask ask) {
        if (Refusal.present(ask.options, "array of options").length == 0) {
            return NONE;
        }
        Map<CallOption.Kind, CallOption> byKind = new EnumMap<>(CallOption.Kind.class);
        for (CallOption option : ask.options) {
            if (!applies(Refusal.present(option, "option").kind, ask)) {
                throw new Refusal(option + " does not apply to " + (ask.label.isEmpty() ? ask.collective : ask.label)
                        + (ask.reduction instanceof ReduceOp op
                                ? "(" + op + ")"
                                : ask.reduction == null ? "" : " with a function"));
            }
            if (byKind.put(option.kind, option) != null) {
                throw new Refusal(option + " is given twice");
            }
            if (!Double.isFinite(option.factor)) {
                throw new Refusal(option + " is "
                        + (option.kind == CallOption.Kind.EXPECT_WAIT ? "null or negative" : option.factor));
            }
        }
        return new Choices(byKind);
    }

    private static boolean applies(CallOption.Kind kind, Ask ask) {
        return switch (kind) {
            case EXPECT_WAIT -> true;
            case INTO -> ask.label.isEmpty() && ask.collective != Collective.BARRIER;
            case PRESCALE, POSTSCALE -> ask.reduction instanceof ReduceOp;
            case OVER_ACTIVE_RANKS -> ask.reduction == ReduceOp.AVERAGE;
            case SPLITS -> ask.collective == Collective.REDUCE_SCATTER || ask.collective == Collective.SCATTER;
        };
    }

    Formula formula(Reduction reduction) {
        if (byKind.isEmpty() && reduction instanceof ReduceOp op) {
            return Formula.of(op);
        }
        return reduction instanceof ReduceOp op
                ? new Formula(
                        op,
                        "",
                        factor(CallOption.Kind.PRESCALE),
                        factor(CallOption.Kind.POSTSCALE),
                        byKind.containsKey(CallOption.Kind.OVER_ACTIVE_RANKS))
                : new Formula(ReduceOp.SUM, ((Reduction.Custom) reduction).name(), 1, 1, false);
    }

    long patienceNanos() {
        CallOption option = byKind.get(CallOption.Kind.EXPECT_WAIT);
        return option == null ? 0 : (long) (Math.min(option.factor, MAX_PATIENCE_SECONDS) * 1e9);
    }

    private double factor(CallOption.Kind kind) {
        CallOption option = byKind.get(kind);
        return option == null ? 1 : option.factor;
    }

    @Nullable
    List<Tensor> outputs() {
        CallOption option = byKind.get(CallOption.Kind.INTO);
        return option == null ? null : Refusal.present(option.outputs, "list of outputs");
    }

    long @Nullable [] splits() {
        CallOption option = byKind.get(CallOption.Kind.SPLITS);
        return option == null ? null : Refusal.present(option.rows, "array of splits");
    }
}
