package io.github.horovod4j.testing;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Gives a command a nearly full disk, in a mount namespace of its own. */
public final class SmallDisk {
    private SmallDisk() {}

    /** Returns the command that runs {@code command} with an empty file system of that size on {@code folder}. */
    public static List<String> around(List<String> command, Path folder, int kibibytes)
            throws IOException, InterruptedException {
        String script = "mount -t tmpfs -o size=" + kibibytes + "k none \"$0\" && exec \"$@\"";
        List<String> mount = List.of(
                Needs.program("unshare").toString(),
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                script,
                folder.toString());
        try (Child probe =
                Child.start(Stream.concat(mount.stream(), Stream.of("true")).toList(), Map.of())) {
            Needs.that(probe.awaitExit() == 0, "permission to make a mount namespace");
        }
        return Stream.concat(mount.stream(), command.stream()).toList();
    }
}
