package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.horovod4j.contract.ContractSuite;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.ProcessJob;
import io.github.horovod4j.testing.SmallDisk;
import io.netty.channel.epoll.Epoll;
import io.netty.util.Version;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Ranks as real processes, on the jar as it ships. */
class ProcessesIT {
    private static final Map<String, String> NO_SETTINGS = Map.of();

    /** Ends straight after one call, without closing. */
    static final class Careless {
        public static void main(String[] arguments) {
            Horovod hvd = Horovod.init();
            float[] values = new float[1 << 22];
            Arrays.fill(values, hvd.rank() + 1);
            System.out.println("got " + hvd.broadcast(values, 0)[values.length - 1]);
        }
    }

    /** Rank 0 sends its request and exits. Only then does rank 1 make its call, which so can never be ordered. */
    static final class Deserter {
        public static void main(String[] arguments) throws IOException {
            Horovod hvd = Horovod.init();
            if (hvd.rank() == 0) {
                hvd.allreduceAsync("grad", Tensor.wrap(new int[1]), ReduceOp.SUM);
            } else if (System.in.read() < 0) {
                System.out.println(catchThrowable(() -> hvd.allreduce("grad", Tensor.wrap(new int[1]), ReduceOp.SUM)));
            }
        }
    }

    /** Holds more small tensors than the JVM allows direct memory, before any data pipe exists. */
    static final class Hoarder {
        public static void main(String[] arguments) {
            try (Horovod hvd = Horovod.init()) {
                List<Tensor> tensors = Stream.generate(() -> Tensor.allocate(DataType.INT8, 256 << 10))
                        .limit(300)
                        .toList();
                tensors.get(299).setLong(0, 1);
                System.out.println("got "
                        + hvd.groupedAllreduce("all", tensors, ReduceOp.SUM)
                                .get(299)
                                .getLong(0));
            }
        }
    }

    @Test
    void aRankThatExitsAfterItsRequestIsNamed() throws Exception {
        try (ProcessJob job = new ProcessJob(2, NO_SETTINGS, Child.briefJava(Deserter.class))) {
            job.rank(0).awaitSuccess();
            job.rank(1).process().getOutputStream().close();
            assertThat(job.rank(1).awaitSuccess().out()).contains("rank 0 left the job while \"grad\"");
        }
    }

    @Test
    void tensorsLeaveDirectMemoryForTheTransport() throws Exception {
        List<String> command = Child.java(List.of("-Xmx64m"), System.getProperty("java.class.path"), Hoarder.class);
        try (ProcessJob job = new ProcessJob(2, Fabric.TCP::settingsOf, command)) {
            assertThat(job.awaitSuccess().output().lines()).containsExactly("got 2", "got 2");
        }
    }

    /** Two of the ranks share memory, and the third reaches them by TCP. */
    @Test
    void theContractHoldsBesideAnOlderNetty() throws Exception {
        List<String> classPath = new ArrayList<>(
                List.of(Path.of("target", "netty-4.1", "*").toAbsolutePath().toString()));
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.contains("netty"))
                .forEach(classPath::add);
        List<String> command = Child.java(Child.BRIEF, String.join(File.pathSeparator, classPath), BesideNetty.class);
        try (ProcessJob job = new ProcessJob(3, Fabric.MIXED::settingsOf, command)) {
            assertThat(job.awaitSuccess().ranks())
                    .allSatisfy(rank -> assertThat(rank.out()).contains("their Netty is 4.1.", ContractSuite.PASSED));
            // From Java 24 the JVM warns of their Netty. A warning from this library, or of its Netty, has our name.
            assertThat(job.output()).doesNotContain("io.github.horovod4j");
        }
    }

    /** Loads the program's own Netty, with its epoll library, before ours. */
    static final class BesideNetty {
        public static void main(String[] arguments) {
            Epoll.isAvailable();
            System.out.println(
                    "their Netty is " + Version.identify().get("netty-common").artifactVersion());
            ContractSuite.main(arguments);
        }
    }

    @Test
    void aProgramThatNeverClosesStillEndsCleanly() throws Exception {
        try (ProcessJob job = new ProcessJob(3, Fabric.MIXED::settingsOf, Child.briefJava(Careless.class))) {
            assertThat(job.awaitSuccess().output().lines()).containsExactly("got 1.0", "got 1.0", "got 1.0");
        }
    }

    @Test
    void tooSmallADevShmMeansTcpAndOneWarning() throws Exception {
        List<String> command = SmallDisk.around(Child.briefJava(Careless.class), Path.of("/dev/shm"), 64);
        try (ProcessJob job = new ProcessJob(3, NO_SETTINGS, command)) {
            assertThat(job.awaitSuccess().output().lines().filter(line -> line.contains("WARNING")))
                    .singleElement()
                    .asString()
                    .contains("/dev/shm", "64 KiB free", "use TCP instead");
            assertThat(job.rank(2).out()).contains("got 1.0");
        }
    }
}
