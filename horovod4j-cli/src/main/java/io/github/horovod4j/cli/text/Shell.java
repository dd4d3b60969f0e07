package io.github.horovod4j.cli.text;

import static java.util.stream.Collectors.joining;

import io.github.horovod4j.cli.error.CannotRunException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Goes between a list of words and the line that a POSIX shell reads as those words. */
public final class Shell {
    /** The encoding of arguments and variables, which need not be Java's default one. */
    public static final Charset ENCODING = Charset.forName(System.getProperty("native.encoding"));

    private static final Pattern PLAIN = Pattern.compile("[\\w@%+:,./-][\\w@%+=:,./-]*");

    private Shell() {}

    public static String quote(String word) {
        return PLAIN.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    public static String join(List<String> words) {
        return words.stream().map(Shell::quote).collect(joining(" "));
    }

    /** Writes {@code NAME=value} for each variable, in the order of their names. */
    public static String assignments(Map<String, String> variables) {
        return new TreeMap<>(variables)
                .entrySet().stream()
                        .map(variable -> variable.getKey() + "=" + quote(variable.getValue()))
                        .collect(joining(" "));
    }

    /** Splits at spaces, minding quotes and backslashes. Nothing is expanded. */
    public static List<String> split(String line) {
        List<String> words = new ArrayList<>();
        StringBuilder word = new StringBuilder();
        boolean inWord = false;
        char openQuote = 0;
        for (int i = 0; i < line.length(); i++) {
            char next = line.charAt(i);
            if (openQuote == 0 && Character.isWhitespace(next)) {
                if (inWord) {
                    words.add(word.toString());
                    word.setLength(0);
                }
                inWord = false;
                continue;
            }
            inWord = true;
            if (next == '\\' && i + 1 < line.length() && canEscape(openQuote, line.charAt(i + 1))) {
                word.append(line.charAt(++i));
            } else if (openQuote == 0 ? next == '"' || next == '\'' : next == openQuote) {
                openQuote = openQuote == 0 ? next : 0;
            } else {
                word.append(next);
            }
        }
        if (openQuote != 0) {
            throw new CannotRunException("a quote is not closed in " + TextFile.quote(line) + ".");
        }
        if (inWord) {
            words.add(word.toString());
        }
        return words;
    }

    private static boolean canEscape(char openQuote, char escaped) {
        return openQuote == 0 || (openQuote == '"' && "\"\\$`".indexOf(escaped) >= 0);
    }
}
