package io.github.horovod4j.jna;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.ReduceOp;

/** Joins a job, and prints a line that shows how many ranks answered and over what. */
final class Report {
    private Report() {}

    public static void main(String[] arguments) {
        try (Horovod hvd = Horovod.init()) {
            print("job", hvd);
        }
    }

    static void print(String label, Horovod hvd) {
        long ranks = hvd.allreduce(1L, ReduceOp.SUM);
        if (hvd.rank() == 0) {
            System.out.println(label + ": " + ranks + " ranks on " + hvd.backend());
        }
    }
}
