import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * Times allreduce the way a training loop would call it: one tensor by a blocking call, many by submitting all and then
 * awaiting all. The first argument is "heap" or "off-heap", and each further one a line of workloads.txt.
 */
public final class Allreduce {
    private static final int BATCHES = 9;
    private static final double BATCH_SECONDS = 0.02;

    /** Warm-up ends when the JIT, which has no core of its own, has done next to nothing for this long. */
    private static final double JIT_QUIET_SECONDS = 1;

    private static final long JIT_QUIET_MILLIS = 50;
    private static final double MAX_WARM_UP_SECONDS = 15;

    private final Horovod hvd;
    private final List<Tensor> tensors = new ArrayList<>();
    private final List<String> names = new ArrayList<>();
    private final List<Handle<Tensor>> handles = new ArrayList<>();

    private Allreduce(Horovod hvd, boolean onHeap, List<String> items) {
        this.hvd = hvd;
        for (String item : items) {
            String[] copiesAndLength = item.split("\\*", 2);
            int length = Integer.parseInt(copiesAndLength[1]);
            for (int copies = Integer.parseInt(copiesAndLength[0]); copies > 0; copies--) {
                names.add("gradient " + tensors.size());
                tensors.add(onHeap ? Tensor.wrap(new float[length]) : Tensor.allocate(DataType.FLOAT32, length));
            }
        }
    }

    public static void main(String[] arguments) {
        try (Horovod hvd = Horovod.init()) {
            for (String workload : List.of(arguments).subList(1, arguments.length)) {
                List<String> words = List.of(workload.split(" "));
                double seconds = new Allreduce(hvd, arguments[0].equals("heap"), words.subList(1, words.size())).measure();
                if (hvd.rank() == 0) {
                    System.out.println(String.format(Locale.ROOT, "result %s %.3f", words.get(0), seconds * 1e6));
                }
            }
        }
    }

    private double measure() {
        checkSums();
        int repetitions = 1;
        double spent = 0;
        double quietSince = 0;
        long compiledMillis = 0;
        while (spent - quietSince < JIT_QUIET_SECONDS && spent < MAX_WARM_UP_SECONDS) {
            double seconds = timeBatch(repetitions);
            spent += seconds * repetitions;
            long nowMillis = hvd.allreduce(ManagementFactory.getCompilationMXBean().getTotalCompilationTime(), ReduceOp.SUM);
            if (nowMillis - compiledMillis > JIT_QUIET_MILLIS) {
                quietSince = spent;
                compiledMillis = nowMillis;
            }
            repetitions = 1 + (int) (BATCH_SECONDS / seconds);
        }
        double[] seconds = new double[BATCHES];
        for (int batch = 0; batch < BATCHES; batch++) {
            seconds[batch] = timeBatch(repetitions);
        }
        checkSums();
        Arrays.sort(seconds);
        return seconds[BATCHES / 2];
    }

    /** Returns the slowest rank's seconds for one repetition. */
    private double timeBatch(int repetitions) {
        hvd.barrier();
        long startNanos = System.nanoTime();
        for (int i = 0; i < repetitions; i++) {
            reduceAll();
        }
        return hvd.allreduce((System.nanoTime() - startNanos) / 1e9, ReduceOp.MAX) / repetitions;
    }

    private void reduceAll() {
        if (tensors.size() == 1) {
            hvd.allreduce(names.get(0), tensors.get(0), ReduceOp.SUM);
            return;
        }
        handles.clear();
        for (int t = 0; t < tensors.size(); t++) {
            handles.add(hvd.allreduceAsync(names.get(t), tensors.get(t), ReduceOp.SUM));
        }
        handles.forEach(Handle::await);
    }

    private void checkSums() {
        for (Tensor tensor : tensors) {
            for (int i = 0; i < tensor.elementCount(); i++) {
                tensor.setDouble(i, i % 1000 + hvd.rank());
            }
        }
        reduceAll();
        for (Tensor tensor : tensors) {
            for (int i = 0; i < tensor.elementCount(); i++) {
                if (tensor.getDouble(i) != i % 1000 * hvd.size() + hvd.size() * (hvd.size() - 1) / 2) {
                    throw new IllegalStateException("rank " + hvd.rank() + ": wrong sum in " + tensor + " at " + i);
                }
            }
        }
    }
}
