package io.github.horovod4j.training;

import io.github.horovod4j.CallOption;
import io.github.horovod4j.Communicator;
import io.github.horovod4j.Handle;
import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.training.ParameterSpec;
import io.github.horovod4j.internal.training.SharedFacts;
import io.github.horovod4j.internal.training.Ties;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;

/**
 * Keeps the ranks' copies of named tensors alike. Every rank makes each call, and one thread of a rank at a time.
 *
 * <p>Tensors pair up by name, in any order. If the ranks' names, types or shapes differ, a call changes nothing and
 * throws {@link OperationFailedException} on all of them, naming the first tensor that does.
 */
public final class Replicas {
    private static final String NAME = "replicas";

    private Replicas() {}

    /** Overwrites the tensors with the root's. They may be of any type. */
    public static void broadcast(Communicator communicator, Map<String, Tensor> tensors, int root) {
        forEach(communicator, tensors, (name, tensor) -> communicator.broadcastAsync(name, tensor, root));
    }

    /** Replaces the tensors with their averages over the ranks that have not joined, as for running statistics. */
    public static void average(Communicator communicator, Map<String, Tensor> tensors) {
        forEach(
                communicator,
                tensors,
                (name, tensor) ->
                        communicator.allreduceAsync(name, tensor, ReduceOp.AVERAGE, CallOption.overActiveRanks()));
    }

    /**
     * Checks that all ranks hold the same bits. It reads the tensors once, and sends only a digest.
     *
     * @throws OperationFailedException on every rank, naming the first tensor that has drifted, and where
     */
    public static void check(Communicator communicator, Map<String, Tensor> tensors) {
        compareModels(communicator, tensors);
        new SharedFacts(communicator, NAME, "values", SharedFacts.checksumsOf(tensors)).verify();
    }

    private static void compareModels(Communicator communicator, Map<String, Tensor> tensors) {
        new SharedFacts(communicator, NAME, "models", SharedFacts.formsOf(ParameterSpec.of(tensors))).verify();
    }

    /** Throws the first failure only once every call has let go of its tensor. */
    private static void forEach(
            Communicator communicator, Map<String, Tensor> tensors, BiFunction<String, Tensor, Handle<Tensor>> start) {
        Map<String, Tensor> distinct = Ties.distinct(tensors);
        compareModels(communicator, distinct);
        List<Handle<Tensor>> handles = new ArrayList<>();
        List<HorovodException> failures = new ArrayList<>();
        new TreeMap<>(distinct)
                .forEach((name, tensor) ->
                        attempt(() -> handles.add(start.apply(NAME + "/" + name, tensor)), failures));
        handles.forEach(handle -> attempt(handle::await, failures));
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
    }

    private static void attempt(Runnable call, List<HorovodException> failures) {
        try {
            call.run();
        } catch (HorovodException failure) {
            failures.add(failure);
        }
    }
}
