package io.github.horovod4j.testing;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What this JVM takes of its host at one moment. The room in {@code /dev/shm} is that of all who share it. */
public record Footprint(long residentKib, long mappings, long sharedKib) {
    public static Footprint now() throws IOException {
        String resident = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmRSS"))
                .findAny()
                .orElseThrow();
        File shared = new File("/dev/shm");
        return new Footprint(
                Long.parseLong(resident.replaceAll("\\D", "")),
                Files.readAllLines(Path.of("/proc/self/maps")).size(),
                (shared.getTotalSpace() - shared.getFreeSpace()) / 1024);
    }

    public Footprint max(Footprint other) {
        return new Footprint(
                Math.max(residentKib, other.residentKib),
                Math.max(mappings, other.mappings),
                Math.max(sharedKib, other.sharedKib));
    }
}
