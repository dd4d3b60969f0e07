package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.BusyRank;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.SideBySide;
import io.github.horovod4j.testing.TwoHosts;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs across two hosts, which are network namespaces. */
class NetworksIT {
    @TempDir
    Path folder;

    /** Forms a job at each address in turn. Rank 1 first has its JVM learn that the first does not resolve. */
    static final class Visitor {
        public static void main(String[] addresses) {
            if (System.getenv("HOROVOD_RANK").equals("1")) {
                assertThatThrownBy(() -> InetAddress.getByName(addresses[0])).isInstanceOf(UnknownHostException.class);
                System.out.println("unknown");
            }
            for (int job = 0; job < addresses.length; job++) {
                try (Horovod hvd = Horovod.init(HorovodConfig.builder()
                        .set("HOROVOD_GLOO_RENDEZVOUS_ADDR", addresses[job])
                        .build())) {
                    System.out.println(hvd.allreduce(1L, ReduceOp.SUM) + " ranks on " + hvd.crossSize() + " hosts");
                }
            }
        }
    }

    private Child visitor(TwoHosts hosts, int rank, Path names) throws Exception {
        Path shortMemory = Files.writeString(folder.resolve("security" + rank), "networkaddress.cache.negative.ttl=2");
        List<String> options = new ArrayList<>(Child.BRIEF);
        options.addAll(List.of("-Djdk.net.hosts.file=" + names, "-Djava.security.properties=" + shortMemory));
        List<String> command =
                Child.java(options, System.getProperty("java.class.path"), Visitor.class, "pod0", TwoHosts.IPV6.get(0));
        Map<String, String> patient = Map.of("HOROVOD_START_TIMEOUT", "120");
        return Child.start(
                hosts.on(rank, command),
                Fabric.with(TwoHosts.config(rank, 2, rank), patient).settings());
    }

    /** Each host's own name means a loopback address, and rank 0's address is published after rank 1 has started. */
    @Test
    void ranksFindTheirRouteByALateNameAndOverIpv6() throws Exception {
        String ownName =
                Files.readAllLines(Path.of("/proc/sys/kernel/hostname")).get(0);
        Path names = Files.writeString(folder.resolve("hosts"), "127.0.1.1 host0 host1 " + ownName + "\n");
        try (TwoHosts hosts = new TwoHosts();
                Child early = visitor(hosts, 1, names)) {
            early.awaitOutput("unknown");
            Files.writeString(names, TwoHosts.IPV4.get(0) + " pod0\n", StandardOpenOption.APPEND);
            try (Child late = visitor(hosts, 0, names)) {
                assertThat(late.awaitSuccess().output()).isEqualTo("2 ranks on 2 hosts\n".repeat(2));
                early.awaitSuccess();
            }
        }
    }

    /** Two ranks, as threads, that meet on loopback. */
    static final class Hermit {
        public static void main(String[] arguments) {
            Fabric.TCP.run(2, Horovod::barrier);
        }
    }

    @Test
    void aHostWithNoNetworkCardRunsAJobInSilence() throws Exception {
        List<String> command =
                new ArrayList<>(List.of("unshare", "--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"));
        command.addAll(Child.briefJava(Hermit.class));
        try (TwoHosts privileges = new TwoHosts();
                Child job = Child.start(privileges.on(0, command), Map.of())) {
            assertThat(job.awaitSuccess().output()).isEmpty();
        }
    }

    /** Rank 0's request for the group is a message of some seconds, and rank 1 waits for the barrier behind it. */
    static final class LongRequest {
        public static void main(String[] arguments) {
            try (Horovod hvd = Horovod.init()) {
                List<Tensor> group = Stream.generate(() -> Tensor.wrap(new byte[1], 1, 1, 1, 1, 1, 1, 1, 1))
                        .limit(30_000)
                        .toList();
                if (hvd.rank() == 1) {
                    hvd.barrier();
                }
                Handle<List<Tensor>> sums = hvd.groupedAllreduceAsync("group", group, ReduceOp.SUM);
                if (hvd.rank() == 0) {
                    hvd.barrier();
                }
                System.out.println(sums.await().size() + " sums");
            }
        }
    }

    @Test
    @SideBySide
    void aSlowLinkIsNoDeadlock() throws Exception {
        try (TwoHosts hosts = new TwoHosts()) {
            hosts.throttle();
            IntFunction<Child> start = rank -> Child.start(
                    hosts.on(rank, Child.briefJava(LongRequest.class)),
                    TwoHosts.config(rank, 2, rank).settings());
            try (Child sender = start.apply(0);
                    Child waiter = start.apply(1)) {
                assertThat(sender.awaitSuccess().output()).isEqualTo("30000 sums\n");
                assertThat(waiter.awaitSuccess().output()).isEqualTo("30000 sums\n");
            }
        }
    }

    @Test
    @SideBySide
    void eachSideOfACutLinkNamesTheOther() throws Exception {
        try (TwoHosts hosts = new TwoHosts();
                BusyRank near = new BusyRank(command -> hosts.on(0, command));
                BusyRank far = new BusyRank(command -> hosts.on(1, command))) {
            List<BusyRank> ranks = List.of(near, far);
            for (int rank = 0; rank < 2; rank++) {
                ranks.get(rank)
                        .join(Fabric.with(
                                TwoHosts.config(rank, 2, rank), Map.of("HOROVOD_HEARTBEAT_TIMEOUT_SECONDS", "4")));
            }
            ranks.forEach(BusyRank::awaitRunning);
            hosts.cut();
            for (int rank = 0; rank < 2; rank++) {
                BusyRank.Outcome outcome = ranks.get(rank).awaitOutcome();
                assertThat(outcome.message())
                        .startsWith("rank " + (1 - rank) + " was lost: it has been silent for 4 s");
                assertThat(outcome.blamed()).isEqualTo(1 - rank);
            }
        }
    }
}
