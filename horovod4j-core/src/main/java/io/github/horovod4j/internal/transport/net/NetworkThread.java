package io.github.horovod4j.internal.transport.net;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Runs a {@link Network} in the background, whatever is thrown there, and closes it in the end. */
public final class NetworkThread implements AutoCloseable {
    private static final long PAUSE_AFTER_FAULT_NANOS = Duration.ofMillis(100).toNanos();

    private final Network network;
    private final Thread thread;
    private volatile boolean closing;

    /**
     * Makes the thread, which {@link #start} starts.
     *
     * @param step does what is due between two runs of the network, and returns how many nanoseconds the next may wait
     * @param onFault is given what either has thrown. If it throws too, as it will in a full heap, it is called again.
     */
    public NetworkThread(String name, Network network, LongSupplier step, Consumer<Throwable> onFault) {
        this.network = network;
        thread = new Thread(() -> run(step, onFault), name);
        thread.setDaemon(true);
    }

    public void start() {
        thread.start();
    }

    private void run(LongSupplier step, Consumer<Throwable> onFault) {
        Throwable unreported = null;
        try (network) {
            // One run follows the call to close, for what was sent just before it.
            for (boolean isLast = false; !isLast; ) {
                isLast = closing;
                try {
                    if (unreported != null) {
                        onFault.accept(unreported);
                        unreported = null;
                    }
                    long waitNanos = step.getAsLong();
                    network.run(isLast ? 0 : waitNanos);
                } catch (RuntimeException | Error fault) {
                    unreported = unreported == null ? fault : unreported;
                    LockSupport.parkNanos(PAUSE_AFTER_FAULT_NANOS);
                }
                // A stray interrupt must not turn a wait into a spin.
                Thread.interrupted();
            }
        }
    }

    /** Tells whether it is this end that is ending the connections. */
    public boolean isClosing() {
        return closing;
    }

    /** Returns once the network has closed, even on a thread that is interrupted. */
    @Override
    public void close() {
        closing = true;
        network.wakeUp();
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
