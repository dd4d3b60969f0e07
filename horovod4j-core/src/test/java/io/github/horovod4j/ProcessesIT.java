package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.horovod4j.contract.ContractSuite;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Needs;
import io.github.horovod4j.testing.ProcessJob;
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
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Ranks as real processes, on the jar as it ships. */
class ProcessesIT {
    private static final Map<String, String> NO_SETTINGS = Map.of();

    /** Reduces until the job fails, then says whom it blames. */
    static final class Endless {
        public static void main(String[] arguments) {
            try (Horovod hvd = Horovod.init()) {
                float[] values = new float[1 << 20];
                hvd.allreduce(values);
                System.out.println("running");
                while (true) {
                    hvd.allreduce(values);
                }
            } catch (JobFailedException e) {
                System.out.println("blames " + e.rank() + ": " + e.getMessage());
            }
        }
    }

    /** Ends straight after one call, without closing. */
    static final class Careless {
        public static void main(String[] arguments) {
            Horovod hvd = Horovod.init();
            float[] values = new float[1 << 22];
            Arrays.fill(values, hvd.rank() + 1);
            System.out.println("got " + hvd.broadcast(values, 0)[values.length - 1]);
        }
    }

    /** Rank 0 votes and exits. Only then does rank 1 make its call, which so can never be ordered. */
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
    void aRankThatExitsAfterItsVoteIsNamed() throws Exception {
        try (ProcessJob job = new ProcessJob(2, NO_SETTINGS, Child.java(Deserter.class))) {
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

    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"SHARED_MEMORY, 2", "MIXED, 3"})
    void theContractHolds(Fabric fabric, int size) throws Exception {
        try (ProcessJob job = new ProcessJob(size, fabric::settingsOf, Child.java(ContractSuite.class))) {
            assertThat(job.awaitSuccess().ranks())
                    .allSatisfy(rank -> assertThat(rank.out()).startsWith(ContractSuite.PASSED));
            assertThat(job.output()).doesNotContain("WARNING");
        }
    }

    @Test
    void theContractHoldsBesideAnOlderNetty() throws Exception {
        List<String> classPath = new ArrayList<>(
                List.of(Path.of("target", "netty-4.1", "*").toAbsolutePath().toString()));
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.contains("netty"))
                .forEach(classPath::add);
        List<String> command = Child.java(List.of(), String.join(File.pathSeparator, classPath), BesideNetty.class);
        try (ProcessJob job = new ProcessJob(2, Fabric.TCP::settingsOf, command)) {
            assertThat(job.awaitSuccess().rank(1).out()).contains("their Netty is 4.1.", ContractSuite.PASSED);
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

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP"})
    void aKilledRankIsNamedByAllAndLeavesNoFile(Fabric fabric) throws Exception {
        try (ProcessJob job = new ProcessJob(3, fabric::settingsOf, Child.java(Endless.class))) {
            job.ranks().forEach(rank -> rank.awaitOutput("running"));
            assertThat(new File("/dev/shm").list((folder, name) -> name.startsWith("horovod4j")))
                    .isNullOrEmpty();
            job.rank(1).process().destroyForcibly();
            for (int survivor : new int[] {0, 2}) {
                assertThat(job.rank(survivor).awaitSuccess().out()).contains("blames 1: rank 1 was lost");
            }
        }
    }

    @Test
    void aFrozenRankIsNamedAfterTheHeartbeatTimeout() throws Exception {
        try (ProcessJob job =
                new ProcessJob(2, Map.of("HOROVOD_HEARTBEAT_TIMEOUT_SECONDS", "4"), Child.java(Endless.class))) {
            job.ranks().forEach(rank -> rank.awaitOutput("running"));
            try (Child freeze = Child.start(
                    List.of("sh", "-c", "kill -STOP " + job.rank(0).process().pid()), NO_SETTINGS)) {
                freeze.awaitSuccess();
            }
            assertThat(job.rank(1).awaitSuccess().out())
                    .contains("blames 0: rank 0 was lost: it has been silent for 4 s");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP"})
    void aProgramThatNeverClosesStillEndsCleanly(Fabric fabric) throws Exception {
        try (ProcessJob job = new ProcessJob(3, fabric::settingsOf, Child.java(Careless.class))) {
            assertThat(job.awaitSuccess().output().lines()).containsExactly("got 1.0", "got 1.0", "got 1.0");
        }
    }

    @Test
    void tooSmallADevShmMeansTcpAndOneWarning() throws Exception {
        List<String> command = new ArrayList<>(List.of(
                Needs.program("unshare").toString(),
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                "mount -t tmpfs -o size=64k none /dev/shm && exec \"$@\"",
                "sh"));
        try (Child probe =
                Child.start(Stream.concat(command.stream(), Stream.of("true")).toList(), NO_SETTINGS)) {
            Needs.that(probe.awaitExit() == 0, "permission to make a mount namespace");
        }
        command.addAll(Child.java(Careless.class));
        try (ProcessJob job = new ProcessJob(3, NO_SETTINGS, command)) {
            assertThat(job.awaitSuccess().output().lines().filter(line -> line.contains("WARNING")))
                    .singleElement()
                    .asString()
                    .contains("/dev/shm", "64 KiB free", "use TCP instead");
            assertThat(job.rank(2).out()).contains("got 1.0");
        }
    }
}
