package io.github.horovod4j.benchmarks.driver;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.horovod4j.Horovod;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * One rank of a benchmark. The first argument is "heap" or "off-heap", and the last a socket that it takes orders from.
 * It answers each with a line, which holds any samples. The peers' drivers take the same orders.
 *
 * <pre>
 * load OPERATION WARM_UP_SECONDS COPIES*LENGTH...
 * measure SECONDS
 * check
 * </pre>
 *
 * <p>The operation "steps" ignores both durations, and its answer is the two figures of {@link RealSteps}.
 */
public final class Driver {
    private record Loaded(Order.Operation operation, Workload workload, Stopwatch stopwatch) {}

    private final Horovod hvd;
    private final boolean onHeap;
    private Optional<Loaded> loaded = Optional.empty();

    private Driver(Horovod hvd, boolean onHeap) {
        this.hvd = hvd;
        this.onHeap = onHeap;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        try (Horovod hvd = Horovod.init();
                SocketChannel line = SocketChannel.open(UnixDomainSocketAddress.of(arguments[1]))) {
            Driver driver = new Driver(hvd, arguments[0].equals("heap"));
            BufferedReader orders = new BufferedReader(Channels.newReader(line, US_ASCII));
            for (String order = orders.readLine(); order != null; order = orders.readLine()) {
                List<Double> samples = driver.obey(List.of(order.split(" ", -1)));
                line.write(US_ASCII.encode(
                        samples.stream().map(String::valueOf).collect(Collectors.joining(" ", "", "\n"))));
            }
        }
    }

    private List<Double> obey(List<String> words) throws IOException, InterruptedException {
        switch (words.get(0)) {
            case "load" -> load(Order.parse(words.subList(1, words.size())));
            case "measure" -> {
                return measure(loaded.orElseThrow(), Double.parseDouble(words.get(1)));
            }
            default -> loaded.orElseThrow().workload.check();
        }
        return List.of();
    }

    private void load(Order order) {
        loaded = Optional.empty();
        Workload workload = new Workload(hvd, order, onHeap);
        Stopwatch stopwatch = new Stopwatch(hvd, workload);
        if (order.operation() == Order.Operation.STEPS) {
            workload.reset(); // Even a check would warm up.
        } else {
            workload.check();
            stopwatch.warmUp(order.warmUpSeconds());
        }
        loaded = Optional.of(new Loaded(order.operation(), workload, stopwatch));
    }

    private List<Double> measure(Loaded subject, double seconds) throws IOException, InterruptedException {
        return switch (subject.operation) {
            case STEPS -> RealSteps.run(hvd, subject.workload);
            case IDLE -> List.of(Footprint.idlePercentOfCore(hvd));
            case GARBAGE -> List.of(Footprint.bytesPerRun(hvd, subject.workload));
            default -> subject.stopwatch.run(seconds);
        };
    }
}
