package io.github.horovod4j.checkpoint;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Adam;
import io.github.horovod4j.training.Checkpoints;
import io.github.horovod4j.training.Compression;
import io.github.horovod4j.training.DistributedOptimizer;
import io.github.horovod4j.training.GradientOptions;
import io.github.horovod4j.training.ShardSampler;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The jobs whose checkpoints are in the folder b40614f. {@link #main} wrote them, compiled against that release. */
final class StoredJob {
    static final int RANKS = 2;
    static final int SAVED_STEP = 3;

    final Map<String, Tensor> parameters = new HashMap<>();
    final ShardSampler sampler;
    DistributedOptimizer optimizer;

    StoredJob(Horovod hvd, String name) {
        DataType type = name.startsWith("bfloat16") ? DataType.BFLOAT16 : DataType.FLOAT32;
        parameters.put("weight", filled(Tensor.allocate(type, 6, 6), 1));
        parameters.put("bias", filled(Tensor.allocate(DataType.FLOAT32, 6), 2));
        GradientOptions options = GradientOptions.defaults()
                .withCompression(name.equals("power-sgd") ? Compression.powerSgd(1) : Compression.none())
                .withLocalSteps(name.endsWith("local-steps") ? 2 : 1);
        optimizer = new DistributedOptimizer(hvd, parameters, Adam.of(0.01), options);
        sampler = ShardSampler.shuffled(hvd, 100, 7);
        if (name.equals("tied")) {
            // That release's optimizer took only one of a tied parameter's names.
            parameters.put("head", parameters.get("weight"));
        }
    }

    /** Its values are exact in 16 bits. */
    private static Tensor filled(Tensor tensor, int seed) {
        return tensor.copyFrom(Tensor.wrap(IntStream.range(0, (int) tensor.elementCount())
                .mapToDouble(at -> ((at + 1) * (at + seed) % 13 - 6) / 8.0)
                .toArray()));
    }

    Map<String, Tensor> state() {
        return Checkpoints.stateOf(parameters, Map.of("optimizer", optimizer, "sampler", sampler));
    }

    /** The gradients depend on the samples alone. */
    void train(int steps) {
        for (int step = 0; step < steps; step++) {
            int seed = IntStream.of(sampler.nextBatch(2)).sum();
            for (String name : List.of("weight", "bias")) {
                Tensor parameter = parameters.get(name);
                optimizer.submit(name, filled(Tensor.allocate(parameter.dataType(), parameter.shape()), seed));
            }
            optimizer.step();
        }
    }

    public static void main(String[] args) {
        for (String name : List.of("adam", "tied", "bfloat16", "power-sgd", "bfloat16-local-steps")) {
            InProcessJob.run(RANKS, hvd -> {
                StoredJob job = new StoredJob(hvd, name);
                job.train(SAVED_STEP);
                if (hvd.rank() == 0) {
                    CheckpointFolder.open(Path.of(args[0], name)).save(SAVED_STEP, job.state());
                }
            });
        }
    }
}
