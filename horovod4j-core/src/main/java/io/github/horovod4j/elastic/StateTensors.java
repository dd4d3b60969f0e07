package io.github.horovod4j.elastic;

import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Checkpoints;
import io.github.horovod4j.training.Stateful;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** What a state is made of. */
record StateTensors(
        Map<String, Tensor> tensors, Map<String, Stateful> parts, Map<String, ElasticState.Lender> lenders) {
    /** Lends {@code action} the tensors that all ranks hold alike. */
    void withShared(Consumer<Map<String, Tensor>> action) {
        borrow(lenders.entrySet().iterator(), Checkpoints.stateOf(tensors, parts), action);
    }

    /** A loan lasts only for the lender's call, so each is made within the one before. */
    private static void borrow(
            Iterator<Map.Entry<String, ElasticState.Lender>> remaining,
            Map<String, Tensor> all,
            Consumer<Map<String, Tensor>> action) {
        if (!remaining.hasNext()) {
            action.accept(all);
            return;
        }
        Map.Entry<String, ElasticState.Lender> next = remaining.next();
        next.getValue().lend(lent -> {
            Stateful part = () -> lent;
            borrow(remaining, Checkpoints.stateOf(all, Map.of(next.getKey(), part)), action);
        });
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
        withShared(writer);
    }

    void zeroLocal() {
        local().values().forEach(tensor -> tensor.copyFrom(Tensor.allocate(tensor.dataType(), tensor.shape())));
    }
}
