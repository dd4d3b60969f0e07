package io.github.horovod4j.internal.transport.net;

import java.util.function.LongSupplier;

/** Runs a {@link Network} in the background, and closes it in the end. */
public final class NetworkThread implements AutoCloseable {
    private final Network network;
    private final Thread thread;
    private volatile boolean closing;

    /**
     * Makes the thread, which {@link #start} starts.
     *
     * @param step does what is due between two runs of the network, and returns how many nanoseconds the next may wait
     * @param afterwards is the last thing that the thread does, however it ends
     */
    public NetworkThread(String name, Network network, LongSupplier step, Runnable afterwards) {
        this.network = network;
        thread = new Thread(() -> run(step, afterwards), name);
        thread.setDaemon(true);
    }

    public void start() {
        thread.start();
    }

    private void run(LongSupplier step, Runnable afterwards) {
        try (network) {
            while (!closing) {
                network.run(step.getAsLong());
            }
        } finally {
            afterwards.run();
        }
    }

    /** Tells whether it is this end that is ending the connections. */
    public boolean isClosing() {
        return closing;
    }

    /** Returns once the network has closed. */
    @Override
    public void close() {
        closing = true;
        network.wakeUp();
        try {
            thread.join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
