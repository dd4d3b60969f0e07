package com.example.train;

import io.github.horovod4j.Horovod;
import java.util.Locale;

/** Fits a line to points on {@code y = 2x + 1}. Each rank has one point, so none could find the line alone. */
public final class Train {
    private static final int STEPS = 300;
    private static final float LEARNING_RATE = 0.5f;

    private Train() {}

    public static void main(String[] args) {
        try (Horovod hvd = Horovod.init()) {
            float x = hvd.rank() / (float) hvd.size();
            float y = 2 * x + 1;

            float[] weights = {hvd.rank(), hvd.rank()};
            hvd.broadcast(weights, 0);
            for (int step = 0; step < STEPS; step++) {
                float error = weights[0] * x + weights[1] - y;
                float[] gradient = {error * x, error};
                hvd.allreduce(gradient);
                weights[0] -= LEARNING_RATE * gradient[0];
                weights[1] -= LEARNING_RATE * gradient[1];
            }

            System.out.println(String.format(
                    Locale.ROOT,
                    "rank %d on %s learnt y = %.2fx + %.2f",
                    hvd.rank(),
                    hvd.backend(),
                    weights[0],
                    weights[1]));
        }
    }
}
