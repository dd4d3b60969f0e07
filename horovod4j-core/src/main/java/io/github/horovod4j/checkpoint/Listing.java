package io.github.horovod4j.checkpoint;

import io.github.horovod4j.internal.checkpoint.DurableFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The library's own files in a folder, newest first, as their names describe them. No other is ever touched. */
record Listing(List<Item> items) {
    static final long MAX_NUMBER = 999_999_999_999_999_999L;

    private static final Pattern NAME = Pattern.compile("generation-([0-9]{1,18})(?:-step-([0-9]{1,18})\\.safetensors)?"
            + "(\\.[-0-9a-f]{36}" + Pattern.quote(DurableFiles.PARTIAL_SUFFIX) + ")?");

    private static final Comparator<Item> OLDEST_FIRST =
            Comparator.comparingLong(Item::generation).thenComparingLong(Item::step);

    /** The kinds of file. A marker is empty, and says that its generation has begun. */
    enum Kind {
        CHECKPOINT,
        PARTIAL,
        MARKER
    }

    /** One file. */
    record Item(Path file, Kind kind, long generation, long step) {}

    static Path markerIn(Path folder, long generation) {
        return folder.resolve(String.format(Locale.ROOT, "generation-%06d", generation));
    }

    static Path checkpointIn(Path folder, long generation, long step) {
        return folder.resolve(String.format(Locale.ROOT, "generation-%06d-step-%09d.safetensors", generation, step));
    }

    /** A folder that does not exist is empty. */
    static Listing of(Path folder) {
        try (Stream<Path> files = Files.list(folder)) {
            return new Listing(files.mapMulti(Listing::addIfOurs)
                    .sorted(OLDEST_FIRST.reversed())
                    .toList());
        } catch (NoSuchFileException notYetMade) {
            return new Listing(List.of());
        } catch (IOException e) {
            throw CheckpointException.cannot("list", folder, e);
        } catch (UncheckedIOException e) {
            throw CheckpointException.cannot("list", folder, new IOException(e.getMessage(), e));
        }
    }

    private static void addIfOurs(Path file, Consumer<Item> items) {
        Matcher name = NAME.matcher(file.getFileName().toString());
        if (name.matches()) {
            String step = name.group(2);
            Kind kind = name.group(3) != null ? Kind.PARTIAL : step == null ? Kind.MARKER : Kind.CHECKPOINT;
            items.accept(new Item(file, kind, Long.parseLong(name.group(1)), step == null ? 0 : Long.parseLong(step)));
        }
    }

    long newestGeneration() {
        return items.isEmpty() ? 0 : items.get(0).generation;
    }

    List<Item> all(Kind kind) {
        return items.stream().filter(item -> item.kind == kind).toList();
    }

    List<Path> before(long generation, Kind kind) {
        return all(kind).stream()
                .filter(item -> item.generation < generation)
                .map(Item::file)
                .toList();
    }

    /**
     * Returns the checkpoints beyond the {@code keep} sound ones up to {@code written}. Counting from there keeps a
     * stale writer's hands off anything newer.
     */
    List<Path> surplus(Path written, int keep, Set<Path> damaged) {
        List<Path> surplus = new ArrayList<>();
        int kept = 0;
        for (Item item : all(Kind.CHECKPOINT)) {
            if (kept == keep) {
                surplus.add(item.file);
            } else if (item.file.equals(written) || (kept > 0 && !damaged.contains(item.file))) {
                kept++;
            }
        }
        return surplus;
    }
}
