package io.github.horovod4j.elastic;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Holds up the JVM's exit, as after SIGTERM, until the training thread has left the job at a commit. A shutdown hook
 * does that without taking any signal from the program.
 */
final class StopRequest implements AutoCloseable {
    private static final long POLL_MILLIS = 100;

    private final Thread trainer = Thread.currentThread();
    private final Thread hook = new Thread(this::holdExit, "hvd-leave");
    private final CountDownLatch released = new CountDownLatch(1);
    private final long patienceNanos;
    private volatile boolean made;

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
        made = true;
        long startNanos = System.nanoTime();
        try {
            while (!isExitingItself() && !released.await(POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                if (System.nanoTime() - startNanos > patienceNanos) {
                    return;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** A trainer that has called {@code System.exit} waits for this hook, and will never commit. */
    private boolean isExitingItself() {
        return Stream.of(trainer.getStackTrace())
                .anyMatch(frame -> frame.getClassName().equals(Runtime.class.getName())
                        && frame.getMethodName().equals("exit"));
    }

    @Override
    public void close() {
        released.countDown();
        try {
            Runtime.getRuntime().removeShutdownHook(hook);
        } catch (IllegalStateException alreadyExiting) {
            made = true;
        }
    }
}
