package io.github.horovod4j.cli;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.List;
import java.util.Locale;

/** Joins a job, moves a large tensor, and prints what it was given. */
public final class PlaceProgram {
    private PlaceProgram() {}

    public static void main(String[] arguments) {
        try (Horovod hvd = Horovod.init()) {
            hvd.allreduce("large", Tensor.wrap(new float[1 << 18]), ReduceOp.SUM);
            String line = hvd.size() + " ranks on " + hvd.backend().name().toLowerCase(Locale.ROOT) + ", extra "
                    + (ClassLoader.getSystemResource("extra.txt") != null) + ", " + List.of(arguments);
            // In one write, since mpirun may put a tag before each.
            System.out.print(line + "\n");
        }
    }
}
