package io.github.horovod4j;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.engine.Pipeline;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.function.Supplier;

/**
 * Send and receive. A message is a broadcast in a pipeline of just its two ranks, and so has all that collectives have:
 * the check of type and shape, the eager path for small tensors, fusion and deadlines.
 */
final class Messages {
    private final Calls calls;

    Messages(Calls calls) {
        this.calls = calls;
    }

    Handle<Tensor> send(String name, Tensor tensor, int to, boolean blocking, CallOption[] options) {
        return submit(name, () -> tensor, to, true, blocking, options);
    }

    Handle<Tensor> receive(String name, Tensor tensor, int from, boolean blocking, CallOption[] options) {
        return submit(name, () -> tensor, from, false, blocking, options);
    }

    Tensor sendReceive(String name, Tensor sent, int to, Tensor received, int from, CallOption[] options) {
        if (to == Communicator.NO_PEER || from == Communicator.NO_PEER) {
            calls.pipelineFor(name);
            if (to != from) {
                (from == Communicator.NO_PEER
                                ? send(name, sent, to, true, options)
                                : receive(name, received, from, true, options))
                        .await();
            }
            return received;
        }
        Supplier<Tensor> target = () -> {
            if (sent != null && received != null && Storage.of(received).overlaps(Storage.of(sent))) {
                throw new Refusal("it would receive into memory that it is sending");
            }
            return received;
        };
        if (to == from && to == calls.pipelineFor(name).rank()) {
            return toSelf(name, sent, target);
        }
        // Whatever befalls one half, the other takes its turn and lets go of its tensor before anything is thrown.
        Handle<Tensor> sending;
        try {
            sending = submit(name, () -> sent, to, true, true, options);
        } catch (OperationFailedException refused) {
            throw afterAwaiting(
                    () -> submit(name, target, from, false, true, options).await(), refused);
        }
        try {
            submit(name, target, from, false, true, options).await();
        } catch (OperationFailedException failed) {
            throw afterAwaiting(sending::await, failed);
        }
        sending.await();
        return received;
    }

    private static OperationFailedException afterAwaiting(Runnable otherHalf, OperationFailedException first) {
        try {
            otherHalf.run();
        } catch (OperationFailedException second) {
            first.addSuppressed(second);
        }
        return first;
    }

    /** A rank can be its own neighbour, as on a ring of one. */
    private Tensor toSelf(String name, Tensor sent, Supplier<Tensor> target) {
        try {
            Tensor received = Refusal.present(target.get(), "tensor");
            if (Refusal.present(sent, "tensor").dataType() != received.dataType()
                    || !Arrays.equals(sent.shape(), received.shape())
                    || Storage.of(received).memory().isReadOnly()) {
                throw new Refusal(
                        "it sends " + sent + " to itself, which needs a writable tensor like it, not " + received);
            }
            return received.copyFrom(sent);
        } catch (Refusal refusal) {
            throw calls.job().refuseAlone(name, Words.reason(refusal), null);
        }
    }

    private Handle<Tensor> submit(
            String name, Supplier<Tensor> tensor, int peer, boolean sending, boolean blocking, CallOption[] options) {
        Pipeline all = calls.pipelineFor(name);
        if (peer < 0 || peer >= all.size() || peer == all.rank()) {
            throw calls.job()
                    .refuseAlone(
                            name,
                            "its peer is " + peer + ", and must be another rank from 0 to " + (all.size() - 1),
                            null);
        }
        Pipeline pair = calls.processSet().pairWith(peer);
        int from = calls.processSet().ranks().jobRank(sending ? all.rank() : peer);
        int to = calls.processSet().ranks().jobRank(sending ? peer : all.rank());
        String route = Words.ownName("the message \"" + name + "\" from rank " + from + " to rank " + to);
        int root = sending ? pair.rank() : 1 - pair.rank();
        return new Handle<>(
                calls.job(),
                calls.submit(
                        pair,
                        route,
                        () -> new Call(Collective.BROADCAST, tensor.get(), options)
                                .at(root)
                                .as("send or receive"),
                        blocking),
                Request::result);
    }
}
