package io.github.horovod4j.cli.timeline;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import com.google.gson.TypeAdapter;
import com.google.gson.stream.JsonReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Reads a trace an event at a time, so that its size does not matter. */
public final class TraceReader {
    private TraceReader() {}

    /** Takes a file that ends early, as one does that was copied while it grew, for what it holds. */
    public static Totals read(Path file) throws IOException {
        if (!Files.isReadable(file) || Files.isDirectory(file)) {
            throw new IOException(file + " is not a file that can be read.");
        }
        Totals totals = new Totals();
        TypeAdapter<Totals.Event> events = new Gson().getAdapter(Totals.Event.class);
        try (InputStream bytes = Files.newInputStream(file);
                JsonReader json = new JsonReader(new InputStreamReader(bytes, UTF_8))) {
            try {
                json.beginArray();
                while (json.hasNext()) {
                    Optional.ofNullable(events.read(json)).ifPresent(totals::add);
                }
            } catch (IOException | JsonParseException | IllegalStateException | NumberFormatException e) {
                if (totals.eventCount == 0) {
                    throw new IOException(file + " is not a timeline, which is a JSON array of trace events.", e);
                }
                totals.damaged = true;
            }
        }
        return totals;
    }
}
