package io.github.horovod4j.elastic;

import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * Holds up the JVM's exit after a signal, until the training thread has left the job at a commit. A shutdown hook
 * does that without taking any signal from the program.
 */
final class StopRequest implements AutoCloseable {
    private static final long POLL_MILLIS = 100;

    /** For the program's own {@code finally} blocks. */
    private static final long CLEAN_UP_NANOS = Duration.ofSeconds(2).toNanos();

    private final Thread trainer = Thread.currentThread();
    private final Thread hook = new Thread(this::holdExit, "hvd-leave");

    private final long patienceNanos;
    private volatile boolean made;
    private volatile boolean left;

    /** Watches on behalf of the current thread, until it is closed. */
    StopRequest(Duration patience) {
        patienceNanos = patience.toNanos();
        try {
            Runtime.getRuntime().addShutdownHook(hook);
        } catch (IllegalStateException alreadyExiting) {
            made = true;
        }
    }

    boolean isMade() {
        return made;
    }

    private void holdExit() {
        if (isProgramExiting()) {
            return;
        }
        made = true;
        try {
            waitUntil(() -> left, patienceNanos);
            waitUntil(() -> !trainer.isAlive(), CLEAN_UP_NANOS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void waitUntil(BooleanSupplier condition, long maxNanos) throws InterruptedException {
        long startNanos = System.nanoTime();
        while (!condition.getAsBoolean() && !isProgramExiting() && System.nanoTime() - startNanos < maxNanos) {
            trainer.join(POLL_MILLIS);
        }
    }

    /**
     * A thread in {@code System.exit} waits for this hook, and the trainer may wait for it. A signal comes another way.
     */
    private static boolean isProgramExiting() {
        return Thread.getAllStackTraces().values().stream()
                .flatMap(Stream::of)
                .anyMatch(frame -> frame.getClassName().equals(Runtime.class.getName())
                        && frame.getMethodName().equals("exit"));
    }

    @Override
    public void close() {
        left = true;
        try {
            Runtime.getRuntime().removeShutdownHook(hook);
        } catch (IllegalStateException alreadyExiting) {
            made = true;
        }
    }
}
