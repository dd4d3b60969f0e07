package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.log.Log;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Tells the peers when this JVM exits with the job open. Without it, a program that ends without {@code close()} would
 * look like a crash to ranks still finishing its last call. The job is not closed, so other hooks can still use it.
 */
final class ExitNotice {
    private static final long PATIENCE_SECONDS = 1;

    private final Engine engine;
    private final Driver driver;
    private final Runnable flushRecords;
    private final Thread hook = new Thread(this::announce, "hvd-exit");

    ExitNotice(Engine engine, Driver driver, Runnable flushRecords) {
        this.flushRecords = flushRecords;
        this.engine = engine;
        this.driver = driver;
    }

    void arm() {
        changeHooks(runtime -> runtime.addShutdownHook(hook));
    }

    void disarm() {
        changeHooks(runtime -> runtime.removeShutdownHook(hook));
    }

    private void announce() {
        CountDownLatch sent = new CountDownLatch(engine.outcome() == null ? 1 : 0);
        engine.announceExit(sent::countDown);
        driver.summon();
        try {
            if (!sent.await(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
                Log.debug("The JVM exits before all peers have been told.");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        flushRecords.run();
    }

    private static void changeHooks(Consumer<Runtime> change) {
        try {
            change.accept(Runtime.getRuntime());
        } catch (IllegalStateException alreadyExiting) {
            Log.debug("The JVM is exiting, so its hooks stay as they are.");
        }
    }
}
