package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.tensor.ReduceOp;

/** The inner loops: {@code left[i] = left[i] op right[i]}. Each is kept bare, so that the JIT vectorises it. */
final class Loops {
    private Loops() {}

    static void combine(ReduceOp op, float[] left, float[] right, int count) {
        switch (op) {
            case SUM, AVERAGE, ADASUM -> {
                for (int i = 0; i < count; i++) {
                    left[i] += right[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    left[i] *= right[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    left[i] = Math.min(left[i], right[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    left[i] = Math.max(left[i], right[i]);
                }
            }
        }
    }

    static void combine(ReduceOp op, double[] left, double[] right, int count) {
        switch (op) {
            case SUM, AVERAGE, ADASUM -> {
                for (int i = 0; i < count; i++) {
                    left[i] += right[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    left[i] *= right[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    left[i] = Math.min(left[i], right[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    left[i] = Math.max(left[i], right[i]);
                }
            }
        }
    }

    static void combine(ReduceOp op, int[] left, int[] right, int count) {
        switch (op) {
            case SUM, AVERAGE, ADASUM -> {
                for (int i = 0; i < count; i++) {
                    left[i] += right[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    left[i] *= right[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    left[i] = Math.min(left[i], right[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    left[i] = Math.max(left[i], right[i]);
                }
            }
        }
    }

    static void combine(ReduceOp op, long[] left, long[] right, int count) {
        switch (op) {
            case SUM, AVERAGE, ADASUM -> {
                for (int i = 0; i < count; i++) {
                    left[i] += right[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    left[i] *= right[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    left[i] = Math.min(left[i], right[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    left[i] = Math.max(left[i], right[i]);
                }
            }
        }
    }
}
