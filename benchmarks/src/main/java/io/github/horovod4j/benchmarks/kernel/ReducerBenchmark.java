package io.github.horovod4j.benchmarks.kernel;

import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** The steps of a reduction on one block that stays in the cache, beside a plain copy of that block. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters, and then calls setUp.
public class ReducerBenchmark {
    /** Where the tensor lies. Packets are always direct, as those of shared memory and sockets are. */
    public enum Place {
        ARRAY,
        DIRECT
    }

    @Param({"FLOAT32", "FLOAT64", "FLOAT16", "BFLOAT16", "INT32", "INT64"})
    public DataType type;

    @Param
    public Place place;

    @Param("SUM")
    public ReduceOp op;

    @Param("65536")
    public int blockBytes;

    private int count;
    private Reducer reducer;
    private Memory own;
    private Memory result;
    private Packet in;
    private Packet out;

    @Setup
    public void setUp() {
        count = blockBytes / type.bytes();
        reducer = new Reducers().get(type, Formula.of(op), 2);
        own = randomMemory(1);
        result = randomMemory(2);
        in = directPacket();
        out = directPacket();
        reducer.begin(randomMemory(3), 0, in, count);
    }

    /** The baseline. */
    @Benchmark
    public void copy() {
        out.fill(own, 0, count);
    }

    /** A hop in the middle of a ring. */
    @Benchmark
    public void extend() {
        reducer.extend(in, own, 0, out, count);
    }

    /** The last hop, which writes both the tensor and the packet that carries the result on. */
    @Benchmark
    public void conclude() {
        reducer.conclude(new Packet[] {in}, own, result, 0, out, count, false);
    }

    private Packet directPacket() {
        return new Packet(OffHeap.allocateAligned(count * reducer.partialBytes()));
    }

    private Memory randomMemory(long seed) {
        Tensor tensor = place == Place.DIRECT ? Tensor.allocate(type, count) : onHeap();
        SplittableRandom random = new SplittableRandom(seed);
        for (int i = 0; i < count; i++) {
            tensor.setDouble(i, type.isFloatingPoint() ? random.nextGaussian() : random.nextInt(100));
        }
        return Storage.of(tensor).memory();
    }

    private Tensor onHeap() {
        return switch (type) {
            case FLOAT32 -> Tensor.wrap(new float[count]);
            case FLOAT64 -> Tensor.wrap(new double[count]);
            case INT32 -> Tensor.wrap(new int[count]);
            case INT64 -> Tensor.wrap(new long[count]);
            case BOOL -> Tensor.wrap(new boolean[count]);
            case INT8, UINT8 -> Tensor.wrap(new byte[count]).reinterpret(type);
            case INT16, FLOAT16, BFLOAT16 -> Tensor.wrap(new short[count]).reinterpret(type);
        };
    }
}
