package io.github.horovod4j.tensorflow;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.bytedeco.javacpp.BytePointer;
import org.tensorflow.RawTensor;
import org.tensorflow.ndarray.buffer.DataStorageVisitor;

/** Shows a TensorFlow tensor's own memory as one of ours, which is valid until TensorFlow's is closed. */
final class Views {
    private Views() {}

    static Tensor of(String name, RawTensor tensor) {
        DataType type = typeOf(name, tensor.dataType());
        if (tensor.numBytes() > Integer.MAX_VALUE) {
            throw new IllegalArgumentException(
                    "\"" + name + "\" takes 2 GiB or more, so Java cannot view it. Split it into several variables.");
        }
        ByteBuffer bytes =
                tensor.numBytes() == 0 ? ByteBuffer.allocate(0) : tensor.data().accept(new Bytes(name));
        return Tensor.wrap(
                bytes.order(ByteOrder.nativeOrder()), type, tensor.shape().asArray());
    }

    /** A variable's own type is a reference to that of its values. */
    static DataType typeOf(String name, org.tensorflow.proto.DataType given) {
        var type = org.tensorflow.proto.DataType.valueOf(given.name().replace("_REF", ""));
        return switch (type) {
            case DT_HALF -> DataType.FLOAT16;
            case DT_BFLOAT16 -> DataType.BFLOAT16;
            case DT_FLOAT -> DataType.FLOAT32;
            case DT_DOUBLE -> DataType.FLOAT64;
            case DT_UINT8 -> DataType.UINT8;
            case DT_INT32 -> DataType.INT32;
            case DT_INT64 -> DataType.INT64;
            case DT_BOOL -> DataType.BOOL;
            default ->
                throw new IllegalArgumentException("\"" + name + "\" is " + type + ", which cannot be sent. Use a real "
                        + "floating-point type or a signed integer, or keep it in another graph.");
        };
    }

    /** TensorFlow Java keeps an address where the JVM lets it, and otherwise a buffer. */
    private record Bytes(String name) implements DataStorageVisitor<ByteBuffer> {
        @Override
        public ByteBuffer visit(long address, long length, long scale) {
            return new Address(address).capacity(length).asByteBuffer();
        }

        @Override
        public ByteBuffer visit(ByteBuffer buffer) {
            return buffer.slice();
        }

        @Override
        public ByteBuffer fallback() {
            throw new IllegalStateException("This version of TensorFlow Java keeps \"" + name
                    + "\" in memory of an unknown kind. Use version 1.1.");
        }
    }

    /** Points at memory that it does not own. */
    private static final class Address extends BytePointer {
        Address(long address) {
            this.address = address;
        }
    }
}
