package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.kernel.Types;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.negotiation.Extent;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.tensor.Reduction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The memory, code and wishes that go with one rank's call. Tensors are numbered as in its signature. */
public interface Operands {
    Operands NONE = inPlace(List.of());

    Memory input(int part);

    /** Finds room for a result, whose size may be known only once all ranks have spoken. */
    Memory output(int part, long rows);

    /** Returns this rank's sizes, in a ragged collective. */
    default @Nullable Extent extent() {
        return null;
    }

    /** Returns a user's reduction. */
    default Reduction.@Nullable Combiner function() {
        return null;
    }

    /** Returns how long the call is meant to wait for other ranks. */
    default long patienceNanos() {
        return 0;
    }

    static Operands inPlace(List<Memory> tensors) {
        return new Operands() {
            @Override
            public Memory input(int part) {
                return tensors.get(part);
            }

            @Override
            public Memory output(int part, long rows) {
                return tensors.get(part);
            }
        };
    }

    /** Those of a rank that has joined: it gives nothing and keeps nothing. */
    record Absent(Signature signature) implements Operands {
        @Override
        public Memory input(int part) {
            return output(part, signature.parts().get(part).shape().rows());
        }

        @Override
        public Memory output(int part, long rows) {
            Signature.Part spec = signature.parts().get(part);
            return Memory.voidOf(Types.carrier(spec.type()), rows * spec.shape().elementsPerRow());
        }
    }
}
