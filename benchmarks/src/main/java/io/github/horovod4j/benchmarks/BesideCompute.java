package io.github.horovod4j.benchmarks;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.Locale;

/** Times a 1 MiB allreduce while each rank keeps as many threads computing as the argument says. */
public final class BesideCompute {
    private static final long WARM_UP_NANOS = 4_000_000_000L;
    private static final int CALLS = 500;

    private static volatile double sink;

    public static void main(String[] arguments) {
        try (Horovod hvd = Horovod.init()) {
            Tensor gradient = Tensor.allocate(DataType.FLOAT32, 1 << 18);
            long startNanos = System.nanoTime();
            while (hvd.allreduce(System.nanoTime() - startNanos, ReduceOp.MIN) < WARM_UP_NANOS) {
                hvd.allreduceAsync("gradient", gradient, ReduceOp.SUM).await();
            }
            for (int threads = Integer.parseInt(arguments[0]); threads > 0; threads--) {
                Thread thread = new Thread(BesideCompute::compute);
                thread.setDaemon(true);
                thread.start();
            }
            double[] micros = new double[CALLS];
            for (int call = 0; call < CALLS; call++) {
                startNanos = System.nanoTime();
                hvd.allreduceAsync("gradient", gradient, ReduceOp.SUM).await();
                micros[call] = (System.nanoTime() - startNanos) / 1e3;
            }
            Arrays.sort(micros);
            if (hvd.rank() == 0) {
                System.out.println(String.format(
                        Locale.ROOT,
                        "median %.0f us, 99th percentile %.0f us",
                        micros[CALLS / 2],
                        micros[CALLS * 99 / 100]));
            }
        }
    }

    private static void compute() {
        while (true) {
            sink = Math.sqrt(sink + 1);
        }
    }
}
