package io.github.horovod4j.testing;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Collects what the library logs while it is open, debug lines included. */
public final class Warnings extends Handler implements AutoCloseable {
    private final Logger logger = Logger.getLogger("io.github.horovod4j");
    private final List<LogRecord> records = new CopyOnWriteArrayList<>();
    private final Map<String, Runnable> actions = new ConcurrentHashMap<>();

    public Warnings() {
        logger.setLevel(Level.ALL);
        logger.setUseParentHandlers(false);
        logger.addHandler(this);
    }

    /** Runs {@code action} on the thread that logs, for each later line that holds {@code text}. */
    public void onEach(String text, Runnable action) {
        actions.put(text, action);
    }

    public List<String> all() {
        return at(Level.WARNING);
    }

    public List<String> debugLines() {
        return at(Level.FINE);
    }

    private List<String> at(Level level) {
        return records.stream()
                .filter(entry -> entry.getLevel().equals(level))
                .map(LogRecord::getMessage)
                .toList();
    }

    @Override
    public void publish(LogRecord entry) {
        records.add(entry);
        actions.forEach((text, action) -> {
            if (entry.getMessage().contains(text)) {
                action.run();
            }
        });
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        logger.removeHandler(this);
        logger.setUseParentHandlers(true);
        logger.setLevel(null);
    }
}
