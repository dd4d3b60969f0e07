package io.github.horovod4j.benchmarks.driver;

import io.github.horovod4j.Horovod;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;

/**
 * One rank of a benchmark. The first argument is "heap" or "off-heap", and each further one an {@link Order}. Rank 0
 * answers each with a line of "samples", the name and the numbers.
 */
public final class Driver {
    private Driver() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        boolean onHeap = arguments[0].equals("heap");
        try (Horovod hvd = Horovod.init()) {
            for (String line : List.of(arguments).subList(1, arguments.length)) {
                Order order = Order.parse(line);
                List<Double> samples = measure(hvd, order, new Workload(hvd, order, onHeap));
                if (hvd.rank() == 0) {
                    System.out.println("samples " + order.name() + " "
                            + samples.stream().map(String::valueOf).collect(Collectors.joining(" ")));
                }
            }
        }
    }

    private static List<Double> measure(Horovod hvd, Order order, Workload workload)
            throws IOException, InterruptedException {
        workload.check();
        Stopwatch stopwatch = new Stopwatch(hvd, workload);
        stopwatch.warmUp(order.warmUpSeconds());
        List<Double> samples = switch (order.operation()) {
            case IDLE -> List.of(Footprint.idlePercentOfCore(hvd));
            case GARBAGE -> List.of(Footprint.bytesPerRun(hvd, workload));
            default -> stopwatch.run(order.measureSeconds(), 3);
        };
        workload.check();
        return samples;
    }
}
