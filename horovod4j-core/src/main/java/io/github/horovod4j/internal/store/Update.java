package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.training.AdaGrad;
import io.github.horovod4j.training.Adam;
import io.github.horovod4j.training.Sgd;
import io.github.horovod4j.training.UpdateRule;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a push does with its values.
 *
 * @param function the name of a user's function, or empty
 * @param rule the optimizer of a gradient. It travels with each push, so a new hyperparameter cannot arrive late.
 */
public record Update(Kind kind, String function, @Nullable UpdateRule rule) {
    /** The kinds of update. */
    public enum Kind {
        /** Nothing: the call only reads. */
        NONE,
        ADD,
        MAX,
        MIN,
        REPLACE,
        FUNCTION,
        GRADIENT,
        /** The cells become the mean of a synchronous round's values. */
        MEAN;

        static final List<Kind> ALL = List.of(values());
    }

    private static final int SGD = 0;
    private static final int ADAM = 1;
    private static final int ADAGRAD = 2;

    public static Update of(Kind kind) {
        return new Update(kind, "", null);
    }

    static Update read(WireReader in) {
        Kind kind = in.choice(Kind.ALL);
        return new Update(kind, in.text(), kind == Kind.GRADIENT ? readRule(in) : null);
    }

    private static UpdateRule readRule(WireReader in) {
        int which = in.number(ADAGRAD);
        try {
            return switch (which) {
                case SGD ->
                    Sgd.of(in.real())
                            .withMomentum(in.real())
                            .withNesterov(in.flag())
                            .withWeightDecay(in.real());
                case ADAM ->
                    Adam.of(in.real())
                            .withBetas(in.real(), in.real())
                            .withEpsilon(in.real())
                            .withWeightDecay(in.real());
                default -> AdaGrad.of(in.real()).withEpsilon(in.real());
            };
        } catch (IllegalArgumentException invalid) {
            throw new MalformedMessageException(Words.reason(invalid));
        }
    }

    void write(WireWriter out) {
        out.choice(kind).text(function);
        if (rule instanceof Sgd sgd) {
            out.number(SGD).real(sgd.learningRate()).real(sgd.momentum());
            out.flag(sgd.isNesterov()).real(sgd.weightDecay());
        } else if (rule instanceof Adam adam) {
            out.number(ADAM).real(adam.learningRate()).real(adam.beta1()).real(adam.beta2());
            out.real(adam.epsilon()).real(adam.weightDecay());
        } else if (rule instanceof AdaGrad adaGrad) {
            out.number(ADAGRAD).real(adaGrad.learningRate()).real(adaGrad.epsilon());
        }
    }

    /** Tells whether every server must get the push, because all count the optimizer's steps. */
    public boolean isGradient() {
        return kind == Kind.GRADIENT || kind == Kind.MEAN;
    }
}
