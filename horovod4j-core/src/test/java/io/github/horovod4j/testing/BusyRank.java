package io.github.horovod4j.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A process that joins each job that it is told to, makes calls of many kinds until that fails, and says why. */
public final class BusyRank implements AutoCloseable {
    /**
     * How a job ended.
     *
     * @param thrownNanos on the scale of {@link System#nanoTime}, which on Linux all processes share
     */
    public record Outcome(int blamed, long thrownNanos, String message) {}

    private final Child child;
    private int jobs;

    public BusyRank() {
        this(UnaryOperator.identity());
    }

    /** Starts the process with the command that {@code wrapper} makes of its own. */
    public BusyRank(UnaryOperator<List<String>> wrapper) {
        child = Child.start(wrapper.apply(Child.briefJava(Program.class)), Map.of("HOROVOD_START_TIMEOUT", "120"));
    }

    public Child child() {
        return child;
    }

    /** Has the process join a job, once its last has ended. No setting may hold a space. */
    public void join(HorovodConfig config) throws IOException {
        child.tell(config.settings().entrySet().stream()
                .map(setting -> setting.getKey() + " " + setting.getValue())
                .collect(Collectors.joining(" ", ++jobs + " ", "")));
    }

    public void awaitRegistered() {
        child.awaitOutput("job " + jobs + " registered");
    }

    public void awaitRunning() {
        child.awaitOutput("job " + jobs + " running");
    }

    /** Waits until the job has failed and {@code close()} has returned. */
    public Outcome awaitOutcome() {
        child.awaitOutput("job " + jobs + " closed");
        String[] words = child.out()
                .lines()
                .filter(line -> line.startsWith("job " + jobs + " blames "))
                .findFirst()
                .orElseThrow()
                .split(" ", 6);
        return new Outcome(Integer.parseInt(words[3]), Long.parseLong(words[4]), words[5]);
    }

    @Override
    public void close() throws IOException {
        child.close();
    }

    static final class Program {
        private static final Tensor ON_HEAP = Tensor.wrap(new float[1 << 20]);
        private static final Tensor OFF_HEAP = Tensor.allocate(DataType.FLOAT32, 1 << 21);

        public static void main(String[] arguments) throws IOException {
            BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            for (String order = orders.readLine(); order != null; order = orders.readLine()) {
                String[] words = order.split(" ");
                HorovodConfig.Builder config = HorovodConfig.builder();
                for (int i = 1; i < words.length; i += 2) {
                    config.set(words[i], words[i + 1]);
                }
                String job = "job " + words[0];
                serve(job, config.build());
                System.out.println(job + " closed");
            }
        }

        private static void serve(String job, HorovodConfig config) {
            Horovod hvd;
            try (Warnings log = new Warnings()) {
                log.onEach("has registered", () -> System.out.println(job + " registered"));
                hvd = Horovod.init(config);
            } catch (JobFailedException failure) {
                report(job, failure);
                return;
            }
            try {
                hvd.allreduce("on the heap", ON_HEAP, ReduceOp.SUM);
                Random sameOnAllRanks = new Random(hvd.broadcast(System.nanoTime(), 0));
                System.out.println(job + " running");
                while (true) {
                    work(hvd, sameOnAllRanks);
                }
            } catch (JobFailedException failure) {
                report(job, failure);
            } finally {
                hvd.close();
            }
        }

        private static void work(Horovod hvd, Random random) {
            switch (random.nextInt(7)) {
                case 0 -> hvd.allreduce("on the heap", ON_HEAP, ReduceOp.SUM);
                case 1 -> hvd.allreduce("off the heap", OFF_HEAP, ReduceOp.SUM);
                case 2 -> hvd.broadcast("weights", OFF_HEAP, random.nextInt(hvd.size()));
                case 3 -> hvd.allgather("rows", ON_HEAP.slice(0, 20_000));
                case 4 -> IntStream.range(0, 50).forEach(step -> hvd.allreduce(1.0));
                case 5 ->
                    IntStream.range(0, 100)
                            .mapToObj(i -> hvd.allreduceAsync(
                                    "layer " + i, ON_HEAP.slice(1000L * i, 1000L * (i + 1)), ReduceOp.SUM))
                            .toList()
                            .forEach(Handle::await);
                default -> LockSupport.parkNanos(random.nextInt(5_000_000));
            }
        }

        private static void report(String job, JobFailedException failure) {
            long nowNanos = System.nanoTime();
            System.out.println(job + " blames " + failure.rank() + " " + nowNanos + " " + failure.getMessage());
        }
    }
}
