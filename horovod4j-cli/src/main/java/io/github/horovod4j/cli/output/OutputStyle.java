package io.github.horovod4j.cli.output;

import io.github.horovod4j.cli.error.CannotRunException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * What the user asked of the ranks' output.
 *
 * @param timestamps whether each line starts with the time
 * @param folder where each rank's lines are kept as well
 */
public record OutputStyle(boolean timestamps, Optional<Path> folder) {
    public static final OutputStyle PLAIN = new OutputStyle(false, Optional.empty());

    /** Makes the folder, so that a bad one is an error before any rank starts. */
    public void makeFolder() {
        if (folder.isPresent() && !folder.get().toFile().mkdirs() && !Files.isDirectory(folder.get())) {
            throw new CannotRunException("cannot make the folder " + folder.get() + " for --output-filename.");
        }
    }
}
