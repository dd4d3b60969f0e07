package io.github.horovod4j.cli.bench;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.List;

/**
 * Times a blocking float32 sum at each size. The timed calls add zeros, which stay finite however often they are
 * summed in place. One more call at each size then adds known values, and every rank checks every element.
 */
public final class AllreduceBench {
    private static final int ROUNDS = 5;
    private static final int WARMUP_PASSES = 4;
    private static final double NANOS_PER_SECOND = 1e9;

    private final Horovod hvd;
    private final BenchFlags flags;
    private final PrintStream out;

    public AllreduceBench(Horovod hvd, BenchFlags flags, PrintStream out) {
        this.hvd = hvd;
        this.flags = flags;
        this.out = out;
    }

    /** Prints the table on rank 0. Returns, on every rank, whether all sums were right. */
    public boolean run() {
        List<Tensor> tensors = flags.allocateTensors();
        print("# allreduce of float32 %s: %d ranks, %s back end%s, Java %s"
                .formatted(
                        flags.offHeap ? "off the heap" : "on the heap",
                        hvd.size(),
                        hvd.backend(),
                        flags.noSharedMemory ? " without shared memory" : "",
                        Runtime.version()));
        print(Measurement.HEADING);
        warmUp(tensors);
        long wrongElements = 0;
        for (Tensor tensor : tensors) {
            Measurement measurement =
                    new Measurement(tensor.elementCount(), hvd.size(), medianNanos(tensor), countWrong(tensor));
            print(measurement.row());
            wrongElements += measurement.wrongElements();
        }
        print(wrongElements == 0 ? "# all sums are right" : "# FAILED: " + wrongElements + " sums are wrong");
        return wrongElements == 0;
    }

    /** Goes over all sizes several times, since code compiled for one size is thrown away when another first runs. */
    private void warmUp(List<Tensor> tensors) {
        double nanosPerVisit = flags.warmupSeconds * NANOS_PER_SECOND / WARMUP_PASSES / tensors.size();
        for (int pass = 0; pass < WARMUP_PASSES; pass++) {
            tensors.forEach(tensor -> callsThatFill(nanosPerVisit, tensor));
        }
    }

    private double medianNanos(Tensor tensor) {
        long calls = callsThatFill(flags.secondsPerSize * NANOS_PER_SECOND / ROUNDS, tensor);
        double[] nanosPerCall = new double[ROUNDS];
        Arrays.setAll(nanosPerCall, round -> (double) slowestRankNanos(calls, tensor) / calls);
        Arrays.sort(nanosPerCall);
        return nanosPerCall[ROUNDS / 2];
    }

    /** Makes calls for about this long, and returns how many such a time holds. All ranks get the same answer. */
    private long callsThatFill(double nanos, Tensor tensor) {
        for (long calls = 1; ; calls *= 2) {
            long elapsedNanos = slowestRankNanos(calls, tensor);
            if (elapsedNanos > nanos / 3) {
                return (long) Math.ceil(calls * nanos / elapsedNanos);
            }
        }
    }

    private long slowestRankNanos(long calls, Tensor tensor) {
        String name = nameOf(tensor);
        hvd.barrier();
        long startNanos = System.nanoTime();
        for (long call = 0; call < calls; call++) {
            hvd.allreduce(name, tensor, ReduceOp.SUM);
        }
        return hvd.allreduce(System.nanoTime() - startNanos, ReduceOp.MAX);
    }

    private long countWrong(Tensor tensor) {
        SumCheck.fill(tensor, hvd.rank());
        hvd.allreduce(nameOf(tensor), tensor, ReduceOp.SUM);
        return hvd.allreduce(SumCheck.countWrongAndClear(tensor, hvd.size()), ReduceOp.SUM);
    }

    private static String nameOf(Tensor tensor) {
        return "bench." + tensor.elementCount();
    }

    private void print(String line) {
        if (hvd.rank() == 0) {
            out.println(line);
        }
    }
}
