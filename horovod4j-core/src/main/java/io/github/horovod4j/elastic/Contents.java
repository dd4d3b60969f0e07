package io.github.horovod4j.elastic;

import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Checkpoints;
import io.github.horovod4j.training.Stateful;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** What a state is made of. Each part is asked for its tensors anew, since a framework may have moved them. */
record Contents(Map<String, Tensor> tensors, Map<String, Stateful> parts) {
    Map<String, Tensor> shared() {
        return Checkpoints.stateOf(tensors, parts);
    }

    Map<String, Tensor> local() {
        Map<String, Tensor> local = new LinkedHashMap<>();
        parts.forEach(
                (prefix, part) -> part.localState().forEach((name, tensor) -> local.put(prefix + "/" + name, tensor)));
        return local;
    }

    /** Has {@code writer} overwrite the shared tensors, between two steps. */
    void overwrite(Consumer<Map<String, Tensor>> writer) {
        parts.values().forEach(Stateful::discardStep);
        writer.accept(shared());
    }

    void zeroLocal() {
        local().values().forEach(tensor -> tensor.copyFrom(Tensor.allocate(tensor.dataType(), tensor.shape())));
    }
}
