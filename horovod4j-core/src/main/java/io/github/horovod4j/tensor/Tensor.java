package io.github.horovod4j.tensor;

import io.github.horovod4j.internal.memory.Arenas;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.HalfFloats;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Elements of one {@link DataType} in row-major order, with a shape. A tensor is a view: wrapping, slicing and
 * reshaping never copy, and a write shows through every view of the same memory.
 *
 * <p>Element indices count through the whole tensor, whatever its shape. Values are converted as a Java cast would.
 * Like an array, a tensor does no locking. Leave it alone while an operation on it is pending.
 *
 * <p>A shape or type that does not fit throws {@link IllegalArgumentException}, an index outside the tensor {@link
 * IndexOutOfBoundsException}, and a copy that is too large for an array {@link IllegalStateException}.
 */
public final class Tensor {
    static {
        Storage.accessThrough(tensor -> ((Tensor) tensor).storage);
    }

    private final DataType type;
    private final Storage storage;

    private Tensor(DataType type, Storage storage) {
        this.type = type;
        this.storage = storage;
    }

    private static Tensor wrapping(Object origin, DataType type, Memory memory, long... shape) {
        return new Tensor(type, new Storage(memory, Shape.of(shape), origin, 0));
    }

    /** Views an array as a {@code FLOAT32} tensor of one dimension. */
    public static Tensor wrap(float[] data) {
        return wrapping(data, DataType.FLOAT32, BufferMemory.of(data), data.length);
    }

    /** Views an array as a {@code FLOAT32} tensor. The shape must fit the array exactly. */
    public static Tensor wrap(float[] data, long... shape) {
        return wrapping(data, DataType.FLOAT32, BufferMemory.of(data), shape);
    }

    /** Views an array as a {@code FLOAT64} tensor of one dimension. */
    public static Tensor wrap(double[] data) {
        return wrapping(data, DataType.FLOAT64, BufferMemory.of(data), data.length);
    }

    /** Views an array as a {@code FLOAT64} tensor. The shape must fit the array exactly. */
    public static Tensor wrap(double[] data, long... shape) {
        return wrapping(data, DataType.FLOAT64, BufferMemory.of(data), shape);
    }

    /** Views an array as an {@code INT64} tensor of one dimension. */
    public static Tensor wrap(long[] data) {
        return wrapping(data, DataType.INT64, BufferMemory.of(data), data.length);
    }

    /** Views an array as an {@code INT64} tensor. The shape must fit the array exactly. */
    public static Tensor wrap(long[] data, long... shape) {
        return wrapping(data, DataType.INT64, BufferMemory.of(data), shape);
    }

    /** Views an array as an {@code INT32} tensor of one dimension. */
    public static Tensor wrap(int[] data) {
        return wrapping(data, DataType.INT32, BufferMemory.of(data), data.length);
    }

    /** Views an array as an {@code INT32} tensor. The shape must fit the array exactly. */
    public static Tensor wrap(int[] data, long... shape) {
        return wrapping(data, DataType.INT32, BufferMemory.of(data), shape);
    }

    /** Views an array as an {@code INT16} tensor of one dimension. */
    public static Tensor wrap(short[] data) {
        return wrapping(data, DataType.INT16, BufferMemory.of(data), data.length);
    }

    /** Views an array as an {@code INT16} tensor. The shape must fit the array exactly. */
    public static Tensor wrap(short[] data, long... shape) {
        return wrapping(data, DataType.INT16, BufferMemory.of(data), shape);
    }

    /** Views an array as an {@code INT8} tensor of one dimension. */
    public static Tensor wrap(byte[] data) {
        return wrapping(data, DataType.INT8, BufferMemory.of(data), data.length);
    }

    /** Views an array as an {@code INT8} tensor. The shape must fit the array exactly. */
    public static Tensor wrap(byte[] data, long... shape) {
        return wrapping(data, DataType.INT8, BufferMemory.of(data), shape);
    }

    /** Views an array as a {@code BOOL} tensor of one dimension. */
    public static Tensor wrap(boolean[] data) {
        return wrapping(data, DataType.BOOL, Memory.of(data), data.length);
    }

    /** Views an array as a {@code BOOL} tensor. The shape must fit the array exactly. */
    public static Tensor wrap(boolean[] data, long... shape) {
        return wrapping(data, DataType.BOOL, Memory.of(data), shape);
    }

    /**
     * Views the bytes between a buffer's position and limit, read in the buffer's own byte order. The shape must fit
     * them exactly. Later changes to the position, limit or order do not affect the tensor. A buffer from a confined
     * {@code Arena} is refused, since operations run on other threads too.
     */
    public static Tensor wrap(ByteBuffer data, DataType type, long... shape) {
        if (Arenas.isConfined(data)) {
            throw new IllegalArgumentException("The buffer is from a confined Arena, but operations run on other "
                    + "threads too. Use Arena.ofShared(), Arena.ofAuto() or Tensor.allocate.");
        }
        Shape checked = Shape.of(shape);
        long neededBytes = checked.elementCount() * type.bytes();
        if (neededBytes != data.remaining()) {
            throw new IllegalArgumentException(type + checked.toString() + " takes " + neededBytes
                    + " bytes, but the buffer has " + data.remaining() + " between its position and limit.");
        }
        Memory memory = BufferMemory.of(data, carrier(type));
        return new Tensor(
                type,
                data.hasArray()
                        ? new Storage(memory, checked, data.array(), (long) data.arrayOffset() + data.position())
                        : new Storage(memory, checked, data, data.position()));
    }

    /**
     * Allocates a zeroed tensor off the heap. It may pass 2 GiB and the heap's maximum, and the garbage collector frees
     * it. An empty shape is a scalar.
     *
     * @throws java.io.UncheckedIOException if the process lacks a resource for it, which the message names
     */
    public static Tensor allocate(DataType type, long... shape) {
        Memory memory = OffHeap.allocate(carrier(type), Shape.of(shape).elementCount());
        return wrapping(memory, type, memory, shape);
    }

    /** Returns the type of the elements. */
    public DataType dataType() {
        return type;
    }

    /** Returns a copy of the dimensions. */
    public long[] shape() {
        return storage.shape().toArray();
    }

    /** Returns the product of the dimensions. */
    public long elementCount() {
        return memory().length();
    }

    /** Returns one element. */
    public double getDouble(long index) {
        return toDouble(memory().bits(checked(index)));
    }

    /** Sets one element. */
    public void setDouble(long index, double value) {
        memory().setBits(checked(index), toBits(value));
    }

    /** Returns one element, exactly if the type is an integer. */
    public long getLong(long index) {
        return toLong(memory().bits(checked(index)));
    }

    /** Sets one element, exactly if the type is an integer that can hold the value. */
    public void setLong(long index, long value) {
        boolean converts = type.isFloatingPoint() || type == DataType.BOOL;
        memory().setBits(checked(index), converts ? toBits((double) value) : value);
    }

    /**
     * Overwrites every element with those of {@code source}, converting them if the types differ. The two must have as
     * many elements, and must not overlap. With {@link #slice} and {@code wrap}, this copies any range to or from an
     * array.
     *
     * @return this tensor
     */
    public Tensor copyFrom(Tensor source) {
        long count = elementCount();
        if (source.elementCount() != count) {
            throw new IllegalArgumentException("Cannot copy " + source + " into " + this + ": the sizes differ.");
        }
        if (source.type == type) {
            source.memory().copyTo(memory());
        } else if (source.type.isFloatingPoint()) {
            for (long i = 0; i < count; i++) {
                setDouble(i, source.getDouble(i));
            }
        } else {
            for (long i = 0; i < count; i++) {
                setLong(i, source.getLong(i));
            }
        }
        return this;
    }

    /** Returns a copy of the elements. */
    public float[] toFloatArray() {
        float[] array = new float[arrayLength()];
        wrap(array).copyFrom(this);
        return array;
    }

    /** Returns a copy of the elements. */
    public double[] toDoubleArray() {
        double[] array = new double[arrayLength()];
        wrap(array).copyFrom(this);
        return array;
    }

    /** Returns a copy of the elements. */
    public int[] toIntArray() {
        int[] array = new int[arrayLength()];
        wrap(array).copyFrom(this);
        return array;
    }

    /** Returns a copy of the elements. */
    public long[] toLongArray() {
        long[] array = new long[arrayLength()];
        wrap(array).copyFrom(this);
        return array;
    }

    /** Views rows {@code from} (inclusive) to {@code to} (exclusive) of the first dimension. */
    public Tensor slice(long from, long to) {
        if (from < 0 || from > to || to > storage.shape().rows()) {
            throw new IndexOutOfBoundsException("Rows " + from + " to " + to + " are not within " + this + ".");
        }
        return new Tensor(type, storage.rows(from, to));
    }

    /** Views the same elements with another shape, which must hold as many. */
    public Tensor reshape(long... shape) {
        return new Tensor(type, storage.reshaped(Shape.of(shape)));
    }

    /**
     * Views the same bits as another type that Java keeps in the same primitive: a {@code short[]} as {@code FLOAT16}
     * or {@code BFLOAT16}, or a {@code byte[]} as {@code UINT8} or {@code BOOL}.
     */
    public Tensor reinterpret(DataType newType) {
        if (carrier(newType) != memory().carrier()) {
            throw new IllegalArgumentException(
                    "Cannot view " + this + " as " + newType + ". Convert it with copyFrom.");
        }
        return new Tensor(newType, storage);
    }

    /** Returns the type and shape, such as {@code FLOAT32[3, 4]}. */
    @Override
    public String toString() {
        return type + storage.shape().toString();
    }

    private static Carrier carrier(DataType type) {
        return Carrier.of(type.bytes(), type.isFloatingPoint());
    }

    private double toDouble(long bits) {
        return switch (type) {
            case FLOAT16 -> HalfFloats.fromFloat16((short) bits);
            case BFLOAT16 -> HalfFloats.fromBfloat16((short) bits);
            case FLOAT32 -> Float.intBitsToFloat((int) bits);
            case FLOAT64 -> Double.longBitsToDouble(bits);
            default -> (double) toLong(bits);
        };
    }

    private long toLong(long bits) {
        return switch (type) {
            case BOOL -> bits != 0 ? 1 : 0;
            case UINT8 -> bits & 0xff;
            case INT8, INT16, INT32, INT64 -> bits;
            default -> (long) toDouble(bits);
        };
    }

    private long toBits(double value) {
        return switch (type) {
            case FLOAT16 -> HalfFloats.toFloat16(HalfFloats.narrowToOdd(value));
            case BFLOAT16 -> HalfFloats.toBfloat16(HalfFloats.narrowToOdd(value));
            case FLOAT32 -> Float.floatToRawIntBits((float) value);
            case FLOAT64 -> Double.doubleToRawLongBits(value);
            case BOOL -> value != 0 ? 1 : 0;
            case INT64 -> (long) value;
            default -> (int) value;
        };
    }

    private Memory memory() {
        return storage.memory();
    }

    private long checked(long index) {
        return Objects.checkIndex(index, elementCount());
    }

    private int arrayLength() {
        if (elementCount() > Integer.MAX_VALUE - 8) {
            throw new IllegalStateException(this + " is too large for an array. Copy it in slices.");
        }
        return (int) elementCount();
    }
}
