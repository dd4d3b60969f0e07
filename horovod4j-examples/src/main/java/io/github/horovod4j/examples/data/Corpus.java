package io.github.horovod4j.examples.data;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Scanner;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The text files of a folder, as passages of numbered words.
 *
 * @param words the vocabulary, the most common first
 * @param passages one rank's share of the text
 */
public record Corpus(int fileCount, List<String> words, List<int[]> passages) {
    private static final int MAX_WORDS = 20_000;

    /** A long file is cut, since it may be about many things, and one rank should not have all of it. */
    private static final int PASSAGE_WORDS = 500;

    private static final Pattern WORD = Pattern.compile("\\p{L}[\\p{L}\\p{M}\\p{N}]{1,39}");

    private static final Set<String> STOP_WORDS = Set.of("""
            about after all also am an and any are as at be because been before being between both but by can could did
            do does don each for from had has have he her here him his how if in into is it its just like ll may me more
            most much must my no nor not now of on once one only or other our out over own re same shall she should so
            some such than that the their them then there these they this those through to too under until up upon us ve
            very was we were what when where whether which while who whom why will with without would you your
            """.split("\\s+"));

    /** Reads every regular file in or below {@code folder} as UTF-8, and keeps every {@code size}-th passage. */
    public static Corpus read(Path folder, int rank, int size) throws DataException {
        List<Path> files = list(folder);
        Map<String, Long> counts = new HashMap<>();
        for (Path file : files) {
            scan(file, word -> counts.merge(word, 1L, Long::sum));
        }
        List<String> words = counts.entrySet().stream()
                .filter(count -> count.getValue() > 1)
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed().thenComparing(Map.Entry::getKey))
                .limit(MAX_WORDS)
                .map(Map.Entry::getKey)
                .toList();
        if (words.isEmpty()) {
            throw new DataException(folder, "has no word that occurs twice", "Give a folder of text files");
        }

        Map<String, Integer> numbers = new HashMap<>();
        words.forEach(word -> numbers.put(word, numbers.size()));
        List<int[]> passages = new ArrayList<>();
        long passageCount = 0;
        for (Path file : files) {
            IntStream.Builder known = IntStream.builder();
            scan(file, word -> Optional.ofNullable(numbers.get(word)).ifPresent(known::add));
            int[] text = known.build().toArray();
            for (int start = 0; start < text.length; start += PASSAGE_WORDS) {
                if (passageCount++ % size == rank) {
                    passages.add(Arrays.copyOfRange(text, start, Math.min(text.length, start + PASSAGE_WORDS)));
                }
            }
        }
        return new Corpus(files.size(), words, passages);
    }

    private static List<Path> list(Path folder) throws DataException {
        if (!Files.isDirectory(folder)) {
            throw new DataException(folder, "is not a folder", "Give a folder of text files");
        }
        try (Stream<Path> paths = Files.walk(folder.toRealPath())) {
            return paths.filter(Files::isRegularFile).sorted().toList();
        } catch (IOException | UncheckedIOException e) {
            throw unreadable(folder, e);
        }
    }

    /** Bytes that are no UTF-8 only part words. */
    private static void scan(Path file, Consumer<String> onWord) throws DataException {
        try (Scanner scanner = new Scanner(new InputStreamReader(Files.newInputStream(file), StandardCharsets.UTF_8))) {
            scanner.findAll(WORD)
                    .map(match -> match.group().toLowerCase(Locale.ROOT))
                    .filter(word -> !STOP_WORDS.contains(word))
                    .forEach(onWord);
            if (scanner.ioException() != null) {
                throw scanner.ioException();
            }
        } catch (IOException e) {
            throw unreadable(file, e);
        }
    }

    private static DataException unreadable(Path path, Exception cause) {
        return new DataException(path, "cannot be read (" + cause + ")", "Check its permissions");
    }
}
