package io.github.horovod4j;

import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A call as the user wrote it. Nothing has been checked, and any argument may be null. */
final class Ask {
    final Collective collective;
    final List<Tensor> tensors;
    final CallOption[] options;

    /** Whether the list is the user's own, and so may change. */
    boolean grouped;

    @Nullable
    Reduction reduction;

    int root;
    long @Nullable [] splits;
    String label = "";

    Ask(Collective collective, Tensor tensor, CallOption... options) {
        this.collective = collective;
        this.tensors = Collections.singletonList(tensor);
        this.options = options;
    }

    Ask(Collective collective, List<Tensor> tensors, CallOption... options) {
        this.collective = collective;
        this.tensors = tensors;
        grouped = true;
        this.options = options;
    }

    Ask by(Reduction newReduction) {
        reduction = newReduction;
        return this;
    }

    Ask at(int newRoot) {
        root = newRoot;
        return this;
    }

    Ask split(long[] newSplits) {
        splits = newSplits;
        return this;
    }

    /** Names what the user called, when the collective is only its means. Ranks must agree on this too. */
    Ask as(String newLabel) {
        label = newLabel;
        return this;
    }
}
