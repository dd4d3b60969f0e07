package io.github.horovod4j;

import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Rows;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.runtime.Group;
import io.github.horovod4j.internal.runtime.Operands;
import io.github.horovod4j.internal.runtime.Request;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;
import java.util.function.Function;

/** A call as {@link Communicator} would hand it to the runtime, for tests that step an engine themselves. */
public record DraftedCall(Signature signature, Operands operands, Function<Request, Tensor> result) {
    public static DraftedCall of(
            Group group, String name, Collective collective, Tensor tensor, Reduction reduction, int root) {
        Ask ask = new Ask(collective, tensor).by(reduction).at(root);
        if (collective == Collective.ALLTOALL) {
            ask.split(Rows.evenShares(tensor.shape()[0], group.size()));
        }
        Draft draft = new Draft(name, ask, group);
        return new DraftedCall(draft.topic().signature(), draft, draft::tensor);
    }
}
