package io.github.horovod4j.examples;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.error.HorovodException;
import java.util.Arrays;

/** Averages an array over all ranks. */
public final class Hello {
    private Hello() {}

    public static void main(String[] args) {
        try (Horovod hvd = Horovod.init()) {
            float[] values = {hvd.rank(), 10f * hvd.rank()};
            hvd.allreduce(values); // average, in place
            System.out.println("rank " + hvd.rank() + " of " + hvd.size() + ": " + Arrays.toString(values));
        } catch (HorovodException | IllegalArgumentException e) { // a failed job, or a bad setting
            System.err.println("hello: " + e.getMessage());
            System.exit(1);
        }
    }
}
