package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.kernel.Types;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.negotiation.Extent;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.tensor.Reduction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The memory and code that go with one rank's call.
 *
 * @param inputs one for each part of the signature
 * @param extent this rank's sizes, in a ragged collective
 * @param function a user's reduction
 */
public record Operands(
        List<Memory> inputs, Outputs outputs, @Nullable Extent extent, Reduction.@Nullable Combiner function) {
    public static final Operands NONE = inPlace(List.of());

    /** Finds room for results, whose size may be known only once all ranks have spoken. */
    public interface Outputs {
        Memory provide(int part, long rows);
    }

    static Operands inPlace(List<Memory> tensors) {
        return new Operands(tensors, (part, rows) -> tensors.get(part), null, null);
    }

    /** Returns those of a rank that has joined: it gives nothing and keeps nothing. */
    static Operands absent(Signature signature) {
        List<Memory> inputs = signature.parts().stream()
                .map(part ->
                        Memory.voidOf(Types.carrier(part.type()), part.shape().elementCount()))
                .toList();
        Outputs outputs = (part, rows) -> Memory.voidOf(
                inputs.get(part).carrier(),
                rows * signature.parts().get(part).shape().elementsPerRow());
        return new Operands(inputs, outputs, null, null);
    }
}
