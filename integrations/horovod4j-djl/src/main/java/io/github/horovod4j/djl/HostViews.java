package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.Shape;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Shows an engine's arrays as named tensors: in their own memory where that can be written, and otherwise as copies on
 * the host, which {@link #writeBack} returns to them.
 */
final class HostViews implements AutoCloseable {
    private record Staged(NDArray array, ByteBuffer copy, DataType type) {}

    private final NDManager scope;
    private final boolean alwaysCopy;
    private final Map<String, Tensor> tensors = new LinkedHashMap<>();
    private final List<Staged> staged = new ArrayList<>();

    /** With {@code alwaysCopy}, every array takes the way of one on a GPU. */
    HostViews(NDManager manager, boolean alwaysCopy) {
        scope = manager.newSubManager();
        this.alwaysCopy = alwaysCopy;
    }

    /** Returns {@code temporary}, which is now closed along with the views. */
    NDArray own(NDArray temporary) {
        temporary.attach(scope);
        return temporary;
    }

    /** Returns the manager that is closed along with the views. */
    NDManager scope() {
        return scope;
    }

    /** Shows an array among {@link #tensors}. */
    void add(String name, NDArray array) {
        add(name, view(name, array));
    }

    void add(String name, Tensor tensor) {
        tensors.put(name, tensor);
    }

    /** Shows an array. Its name is for errors. */
    Tensor view(String name, NDArray array) {
        DataType type = typeOf(name, array);
        if (array.isSparse() || array.size() * type.bytes() > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("\"" + name + "\" is sparse or takes 2 GiB or more, so DJL cannot show "
                    + "its bytes. Make it dense, or split it.");
        }
        ByteBuffer bytes = bytesOf(array, type);
        if (bytes.remaining() != array.size() * type.bytes()) {
            throw unsupported(name, array);
        }
        return Tensor.wrap(bytes, type, array.getShape().getShape());
    }

    private ByteBuffer bytesOf(NDArray array, DataType type) {
        if (array.isEmpty()) {
            return ByteBuffer.allocate(0);
        }
        // This handle shares the memory, and may be written without the engine recording that for a gradient.
        NDArray handle = own(array.stopGradient());
        if (!alwaysCopy && !handle.getDevice().isGpu()) {
            ByteBuffer view = handle.toByteBuffer(true);
            if (shareMemory(view, handle.toByteBuffer(true))) {
                return view;
            }
        }
        ByteBuffer copy = handle.toByteBuffer();
        staged.add(new Staged(handle, copy, type));
        return copy;
    }

    /** DJL silently gives a new copy of an array that is not contiguous. Only a write tells that from a view. */
    private static boolean shareMemory(ByteBuffer one, ByteBuffer other) {
        byte first = one.get(0);
        one.put(0, (byte) ~first);
        boolean shared = other.get(0) != first;
        one.put(0, first);
        return shared;
    }

    static DataType typeOf(String name, NDArray array) {
        return switch (array.getDataType()) {
            case FLOAT16 -> DataType.FLOAT16;
            case BFLOAT16 -> DataType.BFLOAT16;
            case FLOAT32 -> DataType.FLOAT32;
            case FLOAT64 -> DataType.FLOAT64;
            case INT8 -> DataType.INT8;
            case UINT8 -> DataType.UINT8;
            case INT16 -> DataType.INT16;
            case INT32 -> DataType.INT32;
            case INT64 -> DataType.INT64;
            case BOOLEAN -> DataType.BOOL;
            case UNKNOWN -> isInteger(array) ? DataType.INT16 : DataType.BFLOAT16;
            default -> throw unsupported(name, array);
        };
    }

    /** DJL has no name for PyTorch's int16 and bfloat16. Only integers are summed as 64-bit ones. */
    private static boolean isInteger(NDArray array) {
        try (NDArray flat = array.reshape(array.size());
                NDArray none = flat.get("0:0");
                NDArray sum = none.sum()) {
            return sum.getDataType().isInteger();
        }
    }

    private static IllegalArgumentException unsupported(String name, NDArray array) {
        return new IllegalArgumentException("\"" + name + "\" is " + array.getDataType()
                + ", which cannot be sent. Use a real floating-point type, or a signed integer.");
    }

    /** Returns the tensors in the order of their adding. They are valid until {@link #close}. */
    Map<String, Tensor> tensors() {
        return Collections.unmodifiableMap(tensors);
    }

    /** Returns the copies that have changed. The others may be of arrays that cannot be written, as expanded ones. */
    void writeBack() {
        for (Staged each : staged) {
            if (!each.copy.equals(each.array.toByteBuffer())) {
                // Not set(Buffer): that would point the array at Java's memory, which the collector then frees.
                each.array.set(new NDIndex("..."), arrayOf(each));
            }
        }
    }

    private NDArray arrayOf(Staged each) {
        Shape shape = each.array.getShape();
        if (each.type == DataType.BFLOAT16 || each.type == DataType.INT16) {
            // PyTorch aborts the process if DJL asks it for an array of these types.
            return scope.create(Tensor.wrap(each.copy, each.type, shape.size()).toFloatArray(), shape);
        }
        return scope.create(each.copy.duplicate().order(each.copy.order()), shape, each.array.getDataType());
    }

    @Override
    public void close() {
        scope.close();
    }
}
