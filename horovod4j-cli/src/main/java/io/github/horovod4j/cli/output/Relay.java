package io.github.horovod4j.cli.output;

import java.io.IOException;
import java.io.InputStream;

/** A thread that carries one stream of one rank to the console. */
public final class Relay {
    private static final int CHUNK_BYTES = 1 << 16;
    private static final long SILENCE_MILLIS = 1000;
    private static final long WRITING = -1;

    private final LineTagger tagger;
    private final Thread thread;

    /** The number of the read that the thread is waiting in, or {@link #WRITING}. */
    private volatile long pendingRead = WRITING;

    private Relay(String name, InputStream source, LineTagger tagger) {
        this.tagger = tagger;
        thread = new Thread(() -> carry(source), name);
        thread.setDaemon(true);
    }

    public static Relay start(String name, InputStream source, LineTagger tagger) {
        Relay relay = new Relay(name, source, tagger);
        relay.thread.start();
        return relay;
    }

    private void carry(InputStream source) {
        byte[] chunk = new byte[CHUNK_BYTES];
        try (source) {
            for (long read = 0; ; read++) {
                pendingRead = read;
                int length = source.read(chunk);
                pendingRead = WRITING;
                if (length < 0) {
                    tagger.finish();
                    return;
                }

                tagger.accept(chunk, length);
            }
        } catch (IOException consoleClosed) {
            // As after "| head". The source is closed now, so the rank finds out as it would without a launcher.
        }
    }

    /**
     * Waits for the rest of the output of a rank that has exited. It waits for a slow console however long that takes,
     * but not for some other process that keeps the rank's pipe open in silence.
     */
    public void awaitEnd() throws InterruptedException {
        long readBefore;
        do {
            readBefore = pendingRead;
            thread.join(SILENCE_MILLIS);
        } while (thread.isAlive() && (readBefore == WRITING || readBefore != pendingRead));
        try {
            tagger.finish();
        } catch (IOException consoleClosed) {
            // Nobody is left to read the last line.
        }
    }
}
