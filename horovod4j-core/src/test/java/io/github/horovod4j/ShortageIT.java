package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.ProcessJob;
import io.github.horovod4j.testing.Warnings;
import java.io.FileInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank that lacks a resource of its own says which, and every rank names it. These are real processes. */
class ShortageIT {
    private static final String NO_DESCRIPTORS = "is out of file descriptors (";

    /** Takes a rank and a resource. That rank uses the resource up, and then the job needs a new pipe. */
    static final class Rank {
        static final List<Object> TAKEN = new ArrayList<>();

        public static void main(String[] arguments) {
            try (Horovod hvd = Horovod.init()) {
                hvd.barrier();
                if (hvd.rank() == Integer.parseInt(arguments[0])) {
                    useUp(arguments[1]);
                }
                hvd.barrier();
                hvd.allreduce(new float[1 << 18]);
            } catch (JobFailedException failure) {
                System.out.println(failure.rank() + " is at fault: " + failure.getMessage());
            }
        }

        static void useUp(String resource) {
            try {
                while (true) {
                    TAKEN.add(
                            resource.equals("descriptors")
                                    ? new FileInputStream("/dev/null")
                                    : ByteBuffer.allocateDirect(1 << 16));
                }
            } catch (IOException | OutOfMemoryError noMore) {
                System.err.println("There are no more " + resource);
            }
        }
    }

    /** Opens a rendezvous, says where, and then has no descriptor left for more than one rank. */
    static final class Server {
        public static void main(String[] arguments) throws IOException {
            try (Rendezvous rendezvous = Rendezvous.open()) {
                // A first job loads all that the JDK loads from files.
                Fabric.onThreads(2, rank -> {
                    Horovod.init(rendezvous.config(rank, 2)).close();
                    return rank;
                });
                System.out.println(rendezvous.address().getPort() + " " + rendezvous.secret() + " listening");
                System.in.read();
                Rank.useUp("descriptors");
                System.in.read();
            }
        }
    }

    /** Classes in folders need a descriptor each to load, so the library comes from its jar. */
    private static List<String> limited(Class<?> main, String... arguments) {
        List<String> command = new ArrayList<>(List.of("sh", "-c", "ulimit -n 400 && exec \"$@\"", "sh"));
        List<String> options = new ArrayList<>(Child.BRIEF);
        options.add("-XX:MaxDirectMemorySize=16m");
        command.addAll(Child.java(options, System.getProperty("java.class.path"), main, arguments));
        return command;
    }

    private static void assertAllSay(ProcessJob job, int culprit, String what) throws InterruptedException {
        job.awaitSuccess();
        assertThat(job.ranks())
                .as(job::output)
                .allSatisfy(rank ->
                        assertThat(rank.out()).startsWith(culprit + " is at fault: rank " + culprit + " " + what));
    }

    /** Rank 0 only accepts connections, and the last rank only dials. */
    @ParameterizedTest
    @CsvSource({"0, true", "2, true", "0, false", "2, false"})
    void outOfDescriptors(int culprit, String sharedMemory) throws Exception {
        try (ProcessJob job = new ProcessJob(
                3, Map.of("HOROVOD_SHARED_MEMORY", sharedMemory), limited(Rank.class, "" + culprit, "descriptors"))) {
            assertAllSay(job, culprit, NO_DESCRIPTORS);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void outOfDirectMemory(int culprit) throws Exception {
        try (ProcessJob job = new ProcessJob(
                3, Map.of("HOROVOD_SHARED_MEMORY", "false"), limited(Rank.class, "" + culprit, "buffers"))) {
            assertAllSay(job, culprit, "is out of direct memory (");
        }
    }

    @Test
    void aRendezvousThatCannotAcceptTellsThoseThatItHas() throws Exception {
        try (Child server = Child.start(limited(Server.class), Map.of())) {
            server.awaitOutput(" listening");
            String[] words = server.out().split(" ");
            InetSocketAddress address =
                    new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(words[0]));
            HorovodConfig first = HorovodConfig.builder()
                    .rendezvous(address)
                    .secret(words[1])
                    .rank(1)
                    .size(2)
                    .set("HOROVOD_START_TIMEOUT", "120")
                    .build();
            try (Warnings log = new Warnings();
                    Socket second = new Socket()) {
                CompletableFuture<Void> registered = new CompletableFuture<>();
                log.onEach("has registered", () -> registered.complete(null));
                CompletableFuture<Horovod> init =
                        CompletableFuture.supplyAsync(() -> Horovod.init(first), task -> new Thread(task).start());
                registered.join();
                server.process().getOutputStream().write(0);
                server.process().getOutputStream().flush();
                server.awaitOutput("no more descriptors");
                second.connect(address);
                assertThatThrownBy(init::join).cause().hasMessageStartingWith("The rendezvous " + NO_DESCRIPTORS);
            }
        }
    }
}
