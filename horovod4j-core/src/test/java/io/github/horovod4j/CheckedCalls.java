package io.github.horovod4j;

import io.github.horovod4j.internal.engine.Pipeline;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.RaggedRows;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;

/** Makes requests as {@link Communicator} would, for tests that step an engine themselves. */
public final class CheckedCalls {
    private CheckedCalls() {}

    public static Request of(
            Pipeline pipeline, String name, Collective collective, Tensor tensor, Reduction reduction, int root) {
        Call call = new Call(collective, tensor).by(reduction).at(root);
        if (collective == Collective.ALLTOALL) {
            call.split(RaggedRows.evenShares(tensor.shape()[0], pipeline.size()));
        }
        return call.toRequest(name, pipeline);
    }
}
