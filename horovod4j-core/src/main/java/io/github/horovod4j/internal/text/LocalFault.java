package io.github.horovod4j.internal.text;

import io.github.horovod4j.error.JobFailedException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketException;
import java.util.List;
import java.util.Optional;

/** Words a fault for which a process has only itself to blame, and names the resource that it lacks. */
public final class LocalFault {
    private static final int MAX_CAUSES = 16;
    private static final int MAX_CAUSE_CHARS = 4000;

    /** What loading the JDK's and Netty's classes may take at once. */
    private static final int SPARE_DESCRIPTORS = 16;

    /** The JVM and the kernel give these no exception of their own, so the {@code mark} in the text must tell. */
    private record Shortage(Class<? extends Throwable> type, String mark, String what, String remedy) {}

    private LocalFault() {}

    /** Not a constant, since a class whose initializer meets a full heap is broken for good. */
    private static List<Shortage> shortages() {
        return List.of(
                new Shortage(
                        Throwable.class,
                        "Too many open files",
                        "has run out of file descriptors",
                        "Raise ulimit -n, or close what the program has left open"),
                new Shortage(
                        SocketException.class,
                        "assign requested address",
                        "has no free port, or no address, to connect from",
                        "Widen net.ipv4.ip_local_port_range, or close other connections of its host"),
                new Shortage(
                        OutOfMemoryError.class,
                        "direct",
                        "has run out of direct memory",
                        "Raise -XX:MaxDirectMemorySize"),
                new Shortage(
                        OutOfMemoryError.class,
                        "native thread",
                        "cannot start a thread",
                        "Raise ulimit -u or the container's limit on processes, or leave memory for stacks"),
                new Shortage(OutOfMemoryError.class, "heap space", "has run out of memory", "Raise -Xmx"),
                new Shortage(OutOfMemoryError.class, "GC overhead", "has run out of memory", "Raise -Xmx"),
                new Shortage(StackOverflowError.class, "", "has run out of stack", "Recurse less, or raise -Xss"));
    }

    /** Returns the failure of a job in which {@code rank} has met the fault. */
    public static JobFailedException of(int rank, Throwable fault) {
        return new JobFailedException(rank, "rank " + rank + " " + describe(fault), fault);
    }

    /** Completes a sentence whose subject has met the fault. */
    public static String describe(Throwable fault) {
        return shortage(fault)
                .orElseGet(() -> "failed inside horovod4j: " + Words.shortened(fault.toString(), MAX_CAUSE_CHARS));
    }

    public static boolean isShortage(Throwable fault) {
        return shortage(fault).isPresent();
    }

    /** The innermost cause counts, since it has the system's own words. */
    private static Optional<String> shortage(Throwable fault) {
        String found = null;
        Throwable cause = fault;
        for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++, cause = cause.getCause()) {
            for (Shortage shortage : shortages()) {
                if (shortage.type.isInstance(cause) && Words.reason(cause).contains(shortage.mark)) {
                    found = shortage.what + " (" + Words.reason(cause) + "). " + shortage.remedy + ".";
                }
            }
        }
        // A class that fails to load for want of a descriptor may not say so.
        return found == null && fault instanceof Error ? open(SPARE_DESCRIPTORS) : Optional.ofNullable(found);
    }

    /** Returns the shortage that keeps this process from opening so many files, if any does. */
    @SuppressWarnings("try")
    private static Optional<String> open(int count) {
        try (InputStream held = new FileInputStream("/dev/null")) {
            return count > 1 ? open(count - 1) : Optional.empty();
        } catch (IOException refusal) {
            return shortage(refusal);
        }
    }
}
