package io.github.horovod4j;

import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.runtime.Group;
import io.github.horovod4j.internal.runtime.Job;
import io.github.horovod4j.internal.runtime.Request;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Checks the arguments of one communicator's calls and hands them to the runtime. */
final class Calls {
    /** Whether the caller goes straight on to wait. */
    enum Mode {
        BLOCKING,
        ASYNC
    }

    private final Job job;
    private final Group group;

    Calls(Job job, Group group) {
        this.job = job;
        this.group = group;
    }

    Handle<Tensor> allreduce(String name, Tensor tensor, Reduction reduction, Mode mode) {
        Storage storage = storage(name, tensor, true);
        ReduceOp op = (ReduceOp) present(name, reduction, "reduction");
        if (op == ReduceOp.AVERAGE && tensor.dataType() == DataType.BOOL) {
            throw job.refuse(group, name, "BOOL has no AVERAGE. Use MIN for and, or MAX for or");
        }
        return submit(name, Signature.allreduce(tensor.dataType(), storage.shape(), op), tensor, mode);
    }

    Handle<Tensor> broadcast(String name, Tensor tensor, int root, Mode mode) {
        if (root < 0 || root >= group.size()) {
            throw job.refuse(group, name, "the root is " + root + ", and must be from 0 to " + (group.size() - 1));
        }
        Storage storage = storage(name, tensor, root != group.rank());
        return submit(name, Signature.broadcast(tensor.dataType(), storage.shape(), root), tensor, mode);
    }

    void barrier() {
        job.barrier(group);
    }

    /** Returns a name that may be used. A call with a bad one takes its turn under the nearest name there is. */
    String named(String name) {
        if (name == null || name.isEmpty()) {
            throw job.refuse(group, Job.UNNAMED, "its name is " + (name == null ? "null" : "empty"));
        }
        if (name.length() > Job.MAX_NAME_CHARS) {
            throw job.refuse(
                    group,
                    name.substring(0, Job.MAX_NAME_CHARS) + "...",
                    "its name is longer than " + Job.MAX_NAME_CHARS + " characters");
        }
        return name;
    }

    /** Refuses a null, rather than let it throw before the call has taken its turn. */
    <T> T present(String name, @Nullable T argument, String what) {
        if (argument == null) {
            throw job.refuse(group, name, "its " + what + " is null");
        }
        return argument;
    }

    private Storage storage(String name, Tensor tensor, boolean written) {
        Storage storage = Storage.of(present(name, tensor, "tensor"));
        if (written && storage.memory().isReadOnly()) {
            throw job.refuse(group, name, "its buffer is read-only, and the result is written there");
        }
        return storage;
    }

    private Handle<Tensor> submit(String name, Signature signature, Tensor tensor, Mode mode) {
        Request request = job.submit(group, name, signature, Storage.of(tensor).memory(), mode == Mode.BLOCKING);
        return new Handle<>(job, request, () -> tensor);
    }
}
