package io.github.horovod4j.internal.controller.autotune;

import io.github.horovod4j.internal.op.Operation;
import java.util.Arrays;
import java.util.HashSet;
import java.util.OptionalDouble;
import java.util.Set;

/** Measures bytes reduced per microsecond of training. A step ends when a tensor comes round again. */
final class Throughput {
    private static final int WINDOWS_PER_SAMPLE = 5;

    /** Names that never repeat still make steps. */
    private static final int MAX_CALLS_PER_STEP = 1 << 14;

    private final int stepsPerWindow;
    private final Set<Operation> seenThisStep = new HashSet<>();
    private final double[] windowScores = new double[WINDOWS_PER_SAMPLE];
    private int windows;
    private int steps;
    private long bytes;
    private long windowStartNanos;

    Throughput(int stepsPerWindow) {
        this.stepsPerWindow = stepsPerWindow;
    }

    /** Counts an allreduce that is about to start, and returns the median of a sample's windows if it ends one. */
    OptionalDouble add(Operation operation, long nowNanos) {
        if (seenThisStep.isEmpty()) {
            windowStartNanos = nowNanos;
        }
        OptionalDouble score = OptionalDouble.empty();
        if (!seenThisStep.add(operation) || seenThisStep.size() > MAX_CALLS_PER_STEP) {
            seenThisStep.clear();
            seenThisStep.add(operation);
            score = ++steps == stepsPerWindow ? endWindow(nowNanos) : score;
        }
        bytes += operation.bytes();
        return score;
    }

    private OptionalDouble endWindow(long nowNanos) {
        windowScores[windows++] = bytes * 1e3 / Math.max(1, nowNanos - windowStartNanos);
        windowStartNanos = nowNanos;
        steps = 0;
        bytes = 0;
        if (windows < WINDOWS_PER_SAMPLE) {
            return OptionalDouble.empty();
        }
        windows = 0;
        Arrays.sort(windowScores);
        return OptionalDouble.of(windowScores[WINDOWS_PER_SAMPLE / 2]);
    }
}
