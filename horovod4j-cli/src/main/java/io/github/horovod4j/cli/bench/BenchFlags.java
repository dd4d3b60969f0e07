package io.github.horovod4j.cli.bench;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** What to measure, and for how long. The flags for sizes are spelled as in nccl-tests. */
public final class BenchFlags {
    private static final long MAX_ARRAY_LENGTH = Integer.MAX_VALUE - 8;

    @Option(
            names = {"-b", "--min-bytes"},
            paramLabel = "SIZE",
            converter = ByteCount.class,
            description = "The first size, such as 4096 or 4K. Default: 4.")
    long minBytes = Float.BYTES;

    @Option(
            names = {"-e", "--max-bytes"},
            paramLabel = "SIZE",
            converter = ByteCount.class,
            description = "The limit on sizes. Default: 64M.")
    long maxBytes = 64 << 20;

    @Option(
            names = {"-f", "--step-factor"},
            paramLabel = "N",
            description = "Each size is N times the last. Default: ${DEFAULT-VALUE}.")
    int stepFactor = 4;

    @Option(names = "--off-heap", description = "Use tensors off the heap, not float arrays.")
    boolean offHeap;

    @Option(names = "--no-shared-memory", description = "Use TCP between ranks of one host too, not shared memory.")
    boolean noSharedMemory;

    @Option(
            names = "--warmup-seconds",
            paramLabel = "S",
            description = "Time for the JIT compiler before any size is measured. Default: ${DEFAULT-VALUE}.")
    double warmupSeconds = 4;

    @Option(
            names = "--seconds",
            paramLabel = "S",
            description = "Time spent measuring each size. Default: ${DEFAULT-VALUE}.")
    double secondsPerSize = 0.5;

    /** Refuses values that make no sense, alone or together. */
    public void check(CommandLine command) {
        require(command, minBytes >= Float.BYTES, "--min-bytes must be at least 4, the size of one float.");
        require(
                command,
                minBytes <= maxBytes,
                "--min-bytes is " + minBytes + ", which is above --max-bytes, " + maxBytes + ".");
        require(command, offHeap || maxBytes / Float.BYTES <= MAX_ARRAY_LENGTH, "8G and more need --off-heap.");
        require(command, stepFactor >= 2, "--step-factor must be 2 or more.");
        require(command, Double.isFinite(warmupSeconds) && warmupSeconds >= 0, "--warmup-seconds must be 0 or more.");
        require(command, Double.isFinite(secondsPerSize) && secondsPerSize > 0, "--seconds must be above 0.");
    }

    private static void require(CommandLine command, boolean condition, String message) {
        if (!condition) {
            throw new ParameterException(command, message);
        }
    }

    /** Writes these flags again, for the ranks. */
    public List<String> toArguments() {
        return List.of(
                "--min-bytes=" + minBytes,
                "--max-bytes=" + maxBytes,
                "--step-factor=" + stepFactor,
                "--off-heap=" + offHeap,
                "--no-shared-memory=" + noSharedMemory,
                "--warmup-seconds=" + warmupSeconds,
                "--seconds=" + secondsPerSize);
    }

    public HorovodConfig config() {
        return noSharedMemory
                ? HorovodConfig.builder().set("HOROVOD_SHARED_MEMORY", "false").build()
                : HorovodConfig.defaults();
    }

    /** Returns a tensor of each size, smallest first. They are all views of the largest. */
    List<Tensor> allocateTensors() {
        List<Long> counts = new ArrayList<>();
        long count = minBytes / Float.BYTES;
        counts.add(count);
        while (count <= maxBytes / Float.BYTES / stepFactor) {
            count *= stepFactor;
            counts.add(count);
        }
        Tensor largest = offHeap ? Tensor.allocate(DataType.FLOAT32, count) : Tensor.wrap(new float[(int) count]);
        return counts.stream().map(length -> largest.slice(0, length)).toList();
    }
}
