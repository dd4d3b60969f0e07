package io.github.horovod4j;

import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.engine.Pipeline;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Collectives on Java values. Each is an allgather of bytes, encoded and decoded on the calling thread. */
final class ObjectCalls {
    private final Calls calls;

    ObjectCalls(Calls calls) {
        this.calls = calls;
    }

    <T> T broadcast(String name, @Nullable T value, Codec<T> codec, int root, CallOption[] options) {
        Pipeline pipeline = calls.pipelineFor(name);
        List<T> values = gather(name, "broadcastObject(root " + root + ")", codec, options, () -> {
            if (root < 0 || root >= pipeline.size()) {
                throw new Refusal("the root is " + root + ", and must be from 0 to " + (pipeline.size() - 1));
            }
            return pipeline.rank() == root ? encode(value, codec) : new byte[0];
        });
        if (values.isEmpty()) {
            int jobRank = calls.processSet().ranks().jobRank(root);
            throw new OperationFailedException(
                    jobRank,
                    "Cannot run " + Words.operation(name) + ": rank " + jobRank + " is its root, and has joined.",
                    null);
        }
        return values.get(0);
    }

    <T> List<T> allgather(String name, T value, Codec<T> codec, CallOption[] options) {
        return gather(name, "allgatherObject", codec, options, () -> encode(value, codec));
    }

    <T> T allreduce(String name, T value, Codec<T> codec, BinaryOperator<T> function, CallOption[] options) {
        List<T> values = gather(name, "allreduceObject", codec, options, () -> {
            Refusal.present(function, "function");
            return encode(value, codec);
        });
        try {
            return values.stream().reduce(function).orElseThrow();
        } catch (RuntimeException e) {
            throw failure(name, "its function threw " + e, e);
        }
    }

    /** Returns the values of the ranks that gave one, in rank order. */
    private <T> List<T> gather(String name, String label, Codec<T> codec, CallOption[] options, Supplier<byte[]> own) {
        Supplier<Call> call = () -> {
            String codecName = Refusal.present(codec, "codec").name();
            return new Call(Collective.ALLGATHER, Tensor.wrap(own.get()), options)
                    .as(label + " with the codec \"" + codecName + "\"");
        };
        AlltoallResult gathered = Calls.withSplits(calls.run(calls.pipelineFor(name), name, call));
        List<T> values = new ArrayList<>();
        long start = 0;
        for (int rank = 0; rank < gathered.receivedSplits().length; rank++) {
            long end = start + gathered.receivedSplits()[rank];
            if (end > start) {
                values.add(decode(name, gathered.tensor().slice(start + 1, end), codec, rank));
            }
            start = end;
        }
        return Collections.unmodifiableList(values);
    }

    /** Puts one byte in front, so that a value of no bytes differs from no value. */
    private static <T> byte[] encode(@Nullable T value, Codec<T> codec) {
        T present = Refusal.present(value, "value");
        try {
            byte[] bytes = codec.encode(present);
            return ByteBuffer.allocate(1 + bytes.length).put(1, bytes).array();
        } catch (IOException | RuntimeException | Error e) {
            throw new Refusal("its codec threw " + e, e);
        }
    }

    private <T> T decode(String name, Tensor encoded, Codec<T> codec, int sender) {
        byte[] bytes = new byte[(int) encoded.elementCount()];
        Tensor.wrap(bytes).copyFrom(encoded);
        try {
            return codec.decode(bytes);
        } catch (IOException | RuntimeException e) {
            throw failure(
                    name,
                    "decoding the value from rank " + calls.processSet().ranks().jobRank(sender) + " threw " + e,
                    e);
        }
    }

    private OperationFailedException failure(String name, String why, Throwable cause) {
        int rank = calls.job().placement().rank();
        return new OperationFailedException(
                rank, "Cannot finish " + Words.operation(name) + " on rank " + rank + ": " + why, cause);
    }
}
