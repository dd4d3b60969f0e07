package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;

/** Inputs that any rank can compute for any other, and a plain serial account of what reducing them must give. */
public final class Model {
    // Primes, so that a block that lands in the wrong place does not look right.
    private static final long POOL_LENGTH = 65_521;
    private static final long RANK_STRIDE = 4099;

    private static final Map<Pool, Tensor> POOLS = new ConcurrentHashMap<>();

    /** Random values that inputs are cut from, since drawing each anew would take most of a test's time. */
    private record Pool(DataType type, int rank) {
        Tensor draw() {
            Tensor values = array(type, (int) POOL_LENGTH);
            SplittableRandom random = new SplittableRandom(rank);
            int exponents = type == DataType.FLOAT16 ? 2 : 12;
            for (int i = 0; i < POOL_LENGTH; i++) {
                if (type.isFloatingPoint()) {
                    values.setDouble(i, Math.scalb(random.nextDouble(-1, 1), random.nextInt(-exponents, exponents)));
                } else {
                    values.setLong(
                            i,
                            type == DataType.BOOL ? Math.min(1, random.nextInt(1 + rank + i % 3)) : random.nextLong());
                }
            }
            return values;
        }
    }

    private Model() {}

    /** Returns a tensor of one dimension. Values differ by rank and index, and floats span many magnitudes. */
    public static Tensor input(DataType type, long length, int rank, long seed) {
        Tensor tensor = storage(type, (int) length, (int) (seed + rank));
        Tensor pool = POOLS.computeIfAbsent(new Pool(type, type == DataType.BOOL ? rank : 0), Pool::draw);
        long from = Math.floorMod(new SplittableRandom(seed).nextInt() + rank * RANK_STRIDE, POOL_LENGTH);
        for (long done = 0; done < length; from = 0) {
            long count = Math.min(length - done, POOL_LENGTH - from);
            tensor.slice(done, done + count).copyFrom(pool.slice(from, from + count));
            done += count;
        }
        return tensor;
    }

    /** Each rank keeps its tensor in another kind of memory, which must make no difference. */
    private static Tensor storage(DataType type, int length, int choice) {
        int bytes = length * type.bytes();
        return switch (Math.floorMod(choice, 4)) {
            case 0 -> Tensor.allocate(type, length);
            case 1 -> Tensor.wrap(ByteBuffer.allocate(bytes + 3).position(3), type, length);
            case 2 -> array(type, length + 2).slice(1, length + 1);
            default -> Tensor.wrap(ByteBuffer.allocateDirect(bytes).order(ByteOrder.BIG_ENDIAN), type, length);
        };
    }

    private static Tensor array(DataType type, int length) {
        return switch (type) {
            case BOOL -> Tensor.wrap(new boolean[length]);
            case INT8, UINT8 -> Tensor.wrap(new byte[length]).reinterpret(type);
            case INT16, FLOAT16, BFLOAT16 -> Tensor.wrap(new short[length]).reinterpret(type);
            case INT32 -> Tensor.wrap(new int[length]);
            case INT64 -> Tensor.wrap(new long[length]);
            case FLOAT32 -> Tensor.wrap(new float[length]);
            case FLOAT64 -> Tensor.wrap(new double[length]);
        };
    }

    public static List<Tensor> inputs(DataType type, long length, int ranks, long seed) {
        return IntStream.range(0, ranks)
                .mapToObj(rank -> input(type, length, rank, seed))
                .toList();
    }

    public static boolean accepts(DataType type, ReduceOp op) {
        return type != DataType.BOOL || op != ReduceOp.AVERAGE;
    }

    /** Checks integers exactly, and floats to within the rounding that the order of operations allows. */
    public static void assertReduced(Tensor actual, List<Tensor> inputs, ReduceOp op) {
        assertThat(actual.elementCount()).isEqualTo(inputs.get(0).elementCount());
        Tensor cell = array(actual.dataType(), 1);
        for (long i = 0; i < actual.elementCount(); i++) {
            boolean right;
            if (actual.dataType().isFloatingPoint()) {
                right = isNear(actual, inputs, op, i);
            } else {
                cell.setLong(0, reduceIntegers(inputs, op, i));
                right = cell.getLong(0) == actual.getLong(i);
            }
            if (!right) {
                long index = i;
                throw new AssertionError(op + " of " + actual + " at " + i + " is " + actual.getDouble(i) + ", from "
                        + inputs.stream().map(input -> input.getDouble(index)).toList());
            }
        }
    }

    private static long reduceIntegers(List<Tensor> inputs, ReduceOp op, long index) {
        if (op == ReduceOp.AVERAGE) {
            BigInteger sum = BigInteger.ZERO;
            for (Tensor input : inputs) {
                sum = sum.add(BigInteger.valueOf(input.getLong(index)));
            }
            return sum.divide(BigInteger.valueOf(inputs.size())).longValueExact();
        }
        long result = inputs.get(0).getLong(index);
        for (int rank = 1; rank < inputs.size(); rank++) {
            long value = inputs.get(rank).getLong(index);
            result = switch (op) {
                case MIN -> Math.min(result, value);
                case MAX -> Math.max(result, value);
                case PRODUCT -> result * value;
                default -> result + value;
            };
        }
        return result;
    }

    private static boolean isNear(Tensor actual, List<Tensor> inputs, ReduceOp op, long index) {
        double exact = inputs.get(0).getDouble(index);
        double magnitude = Math.abs(exact);
        for (int rank = 1; rank < inputs.size(); rank++) {
            double value = inputs.get(rank).getDouble(index);
            magnitude += Math.abs(value);
            exact = switch (op) {
                case MIN -> Math.min(exact, value);
                case MAX -> Math.max(exact, value);
                case PRODUCT -> exact * value;
                default -> exact + value;
            };
        }
        if (op == ReduceOp.MIN || op == ReduceOp.MAX) {
            return actual.getDouble(index) == exact;
        }
        double divisor = op == ReduceOp.AVERAGE ? inputs.size() : 1;
        double accumulated = inputs.size()
                * (actual.dataType() == DataType.FLOAT64 ? 0x1p-52 : 0x1p-24)
                * (op == ReduceOp.PRODUCT ? Math.abs(exact) : magnitude);
        // One rounding to 16 bits is allowed, and no more.
        double rounded = switch (actual.dataType()) {
            case FLOAT16 -> Math.max(0x1p-25, 0x1p-11 * Math.abs(exact / divisor));
            case BFLOAT16 -> Math.max(0x1p-134, 0x1p-8 * Math.abs(exact / divisor));
            default -> Float.MIN_VALUE;
        };
        return Math.abs(actual.getDouble(index) - exact / divisor) <= accumulated + rounded;
    }

    public static long hash(Tensor tensor) {
        ByteBuffer bytes = ByteBuffer.allocate(
                        (int) tensor.elementCount() * tensor.dataType().bytes())
                .order(ByteOrder.nativeOrder());
        Tensor.wrap(bytes, tensor.dataType(), tensor.shape()).copyFrom(tensor);
        CRC32C checksum = new CRC32C();
        checksum.update(bytes.array());
        return tensor.elementCount() << Integer.SIZE | checksum.getValue();
    }

    public static void assertSame(Tensor actual, Tensor expected) {
        assertThat(actual).hasToString(expected.toString());
        assertThat(hash(actual)).as("the bits of %s", actual).isEqualTo(hash(expected));
    }

    /** Checks that all ranks hold the same bits, and shares out the work of checking that they are right. */
    public static void assertAllreduced(Communicator ranks, Tensor actual, ReduceOp op, long seed) {
        long hash = hash(actual);
        assertThat(ranks.broadcast(hash, 0))
                .as("rank 0's bits of %s %s", op, actual)
                .isEqualTo(hash);
        if (seed % ranks.size() == ranks.rank()) {
            assertReduced(actual, inputs(actual.dataType(), actual.elementCount(), ranks.size(), seed), op);
        }
    }

    public static Tensor rows(DataType type, long rows, long width, int rank, long seed) {
        return input(type, rows * width, rank, seed).reshape(rows, width);
    }

    /** Lays tensors of one row shape end to end. */
    public static Tensor concatenate(List<Tensor> parts) {
        long[] shape = parts.get(0).shape();
        shape[0] = parts.stream().mapToLong(part -> part.shape()[0]).sum();
        Tensor whole = Tensor.allocate(parts.get(0).dataType(), shape);
        long row = 0;
        for (Tensor part : parts) {
            whole.slice(row, row + part.shape()[0]).copyFrom(part);
            row += part.shape()[0];
        }
        return whole;
    }

    /** Returns a rank's rows of a tensor that is dealt out in these numbers. */
    public static Tensor share(Tensor whole, long[] splits, int rank) {
        long start = LongStream.of(splits).limit(rank).sum();
        return whole.slice(start, start + splits[rank]);
    }

    public static long[] evenSplits(long rows, int ranks) {
        long[] splits = new long[ranks];
        LongStream.range(0, rows).forEach(row -> splits[(int) (row % ranks)]++);
        return splits;
    }

    /** Checks that a call fails alone, blaming {@code rank}, and that the ranks can go on. */
    public static void assertFails(Communicator ranks, Runnable call, int rank, String... words) {
        OperationFailedException failure = catchThrowableOfType(OperationFailedException.class, call::run);
        assertThat(failure).hasMessageContainingAll(words);
        assertThat(failure.rank()).as(failure.getMessage()).isEqualTo(rank);
        assertThat(ranks.allreduce(1, ReduceOp.MAX)).isOne();
    }
}
