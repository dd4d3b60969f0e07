package io.github.horovod4j.fuzz;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** What Jazzer calls when {@code scripts/fuzz} runs it. */
public final class JazzerEntry {
    private static FuzzTarget target;

    private JazzerEntry() {}

    /** Takes the target's name and the folder of its corpus, to which it adds the samples. */
    public static void fuzzerInitialize(String[] arguments) throws IOException {
        target = FuzzTarget.valueOf(arguments[0].toUpperCase(Locale.ROOT));
        List<byte[]> samples = target.samples();
        for (int i = 0; i < samples.size(); i++) {
            Files.write(Path.of(arguments[1], "sample-" + i), samples.get(i));
        }
    }

    public static void fuzzerTestOneInput(byte[] input) {
        target.run(input);
    }
}
