package io.github.horovod4j.cli.launch;

import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds, in one stream of a rank's output, the rank that the library last blamed for the end of the job.
 *
 * <p>The order of exits is not enough: a rank that throws closes its job first, and the peers that this fails may well
 * exit before it does. One thread feeds this, and any may read it.
 */
final class Accusation {
    /** A stack trace, or just the exception's message. */
    private static final Pattern JOB_FAILURE = Pattern.compile("JobFailedException: rank (\\d{1,5})\\D"
            + "|rank (\\d{1,5}) (?:was lost|left the job|aborted the job|sent a malformed)");

    private static final int OVERLAP_CHARS = 64;

    private String overlap = "";
    private volatile OptionalInt accusedRank = OptionalInt.empty();

    /** Reads the next piece of output, which may start or end in the middle of a message. */
    void scan(String piece) {
        String text = overlap + piece;
        overlap = text.substring(Math.max(0, text.length() - OVERLAP_CHARS));
        if (text.contains("rank ")) {
            Matcher failure = JOB_FAILURE.matcher(text);
            while (failure.find()) {
                accusedRank = OptionalInt.of(Integer.parseInt(failure.group(failure.group(1) != null ? 1 : 2)));
            }
        }
    }

    OptionalInt accusedRank() {
        return accusedRank;
    }
}
