package io.github.horovod4j;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.TwoHosts;
import io.github.horovod4j.testing.Warnings;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Which addresses the ranks of two hosts meet at, listen on and advertise. Rank 1 dials rank 0. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AddressesIT {
    private static final String FORMED = "2 ranks";
    private static final String ON_WILDCARD = "on (\\[[0:]+]|0\\.0\\.0\\.0):";

    private final List<Child> residents = new ArrayList<>();
    private TwoHosts hosts;
    private int orders;

    /** Takes lines of a number, "open" or "join", and settings without their prefix. It answers each with a line. */
    static final class Resident {
        public static void main(String[] arguments) {
            new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(line -> {
                String[] words = line.split(" ");
                HorovodConfig.Builder config = HorovodConfig.builder();
                Stream.of(words).skip(2).map(word -> word.split("=")).forEach(p -> config.set("HOROVOD_" + p[0], p[1]));
                String answer = words[1].equals("open") ? open(config.build()) : join(config.build());
                System.out.println("<" + words[0] + ">" + answer + "</" + words[0] + ">");
            });
        }

        private static String open(HorovodConfig config) {
            return Rendezvous.open(new InetSocketAddress(0), config).config(0, 2).settings().entrySet().stream()
                    .filter(setting -> !setting.getKey().equals("HOROVOD_RANK"))
                    .map(setting -> setting.toString().substring("HOROVOD_".length()))
                    .collect(Collectors.joining(" ", "", " "));
        }

        private static String join(HorovodConfig config) {
            try (Warnings log = new Warnings();
                    Horovod hvd = Horovod.init(config)) {
                return hvd.allreduce(1L, ReduceOp.SUM) + " ranks " + log.debugLines();
            } catch (JobFailedException e) {
                return e.getMessage();
            }
        }
    }

    /** Each host takes its own name for a loopback address. */
    @BeforeAll
    void startHosts(@TempDir Path folder) throws Exception {
        hosts = new TwoHosts();
        List<String> names = List.of("127.0.1.1 host0\n127.0.0.1 localhost", "10.9.0.1 host0\n127.0.1.1 host1");
        for (int host = 0; host < 2; host++) {
            List<String> options = new ArrayList<>(Child.BRIEF);
            options.add("-Djdk.net.hosts.file=" + Files.writeString(folder.resolve("hosts" + host), names.get(host)));
            residents.add(Child.start(
                    hosts.on(host, Child.java(options, System.getProperty("java.class.path"), Resident.class)),
                    Map.of("HOROVOD_HOSTNAME", "host" + host, "HOROVOD_START_TIMEOUT", "120")));
        }
    }

    @AfterAll
    void stopHosts() throws IOException {
        for (Child resident : residents) {
            resident.close();
        }
        if (hosts != null) {
            hosts.close();
        }
    }

    private int order(int host, String words) throws IOException {
        residents.get(host).tell(++orders + " " + words);
        return orders;
    }

    private String answer(int host, int order) {
        residents.get(host).awaitOutput("</" + order + ">");
        return residents.get(host).out().split("</?" + order + ">")[1];
    }

    private String ask(int host, String words) throws IOException {
        return answer(host, order(host, words));
    }

    /** Runs rank 0 on {@code firstHost} and rank 1 on the other, and returns what each says. */
    private List<String> job(int firstHost, String common, String first, String second) throws IOException {
        int zero = order(firstHost, "join " + common + "RANK=0 " + first);
        int one = order(1 - firstHost, "join " + common + "RANK=1 " + second);
        return List.of(answer(firstHost, zero), answer(1 - firstHost, one));
    }

    private static String meetingAt(String addresses, int port) {
        return "SIZE=2 SECRET_KEY=s GLOO_RENDEZVOUS_ADDR=" + addresses + " GLOO_RENDEZVOUS_PORT=" + port + " ";
    }

    @Test
    void aRendezvousOnTheWildcardIsFoundPastAStrangerOnTheBridge() throws IOException {
        String invitation = ask(0, "open PORT_RANGE=30000");
        ask(1, "open PORT_RANGE=30000");

        assertThat(invitation).contains("ADDR=172.17.0.1,10.9.0.1,fd09:0:0:0:0:0:0:1 ", "PORT=30000 ");
        assertThat(job(0, invitation, "", "")).allMatch(said -> said.startsWith(FORMED));
        assertThat(job(1, invitation, "", "").get(0)).startsWith(FORMED).contains("on 10.9.0.2:");
    }

    @Test
    void anAddressThatSwallowsPacketsHoldsNobodyUp() throws Exception {
        String patient = "GLOO_TIMEOUT_SECONDS=3600 START_TIMEOUT=3600 ";
        hosts.swallow("10.9.0.77");

        assertThat(job(0, meetingAt("10.9.0.77,fd09::1", 30001) + patient, "GLOO_RENDEZVOUS_ADDR=0.0.0.0", ""))
                .allMatch(said -> said.startsWith(FORMED));
    }

    @Test
    void aHostsOwnNameIsNotTakenForLoopback() throws IOException {
        List<String> said = job(0, meetingAt("host0", 30002), "", "");

        assertThat(said.get(0)).startsWith(FORMED).containsPattern(ON_WILDCARD);
        assertThat(said.get(1)).startsWith(FORMED).contains("on 10.9.0.2:");
    }

    @Test
    void aJobOnLocalhostCannotBeReachedFromOutside() throws IOException {
        List<String> said =
                job(0, meetingAt("10.9.0.1", 30003) + "START_TIMEOUT=1 ", "GLOO_RENDEZVOUS_ADDR=localhost", "");

        assertThat(said.get(1)).startsWith("rank 1 cannot join through the rendezvous at 10.9.0.1:30003");
    }

    @Test
    void theInterfaceAndThePortsCanBeChosen() throws IOException {
        String common = meetingAt("10.9.0.1", 30004) + "PORT_RANGE=30010-30011 ";
        List<String> said = job(0, common, "GLOO_IFACE=ib0,fd09::/64", "GLOO_IFACE=eth7,ens3");

        assertThat(said.get(0)).startsWith(FORMED).containsPattern("on \\[fd09:0:0:0:0:0:0:1]:3001[01]");
        assertThat(said.get(1)).startsWith(FORMED).containsPattern("on 10.9.0.2:3001[01]");
    }

    @Test
    void theInterfaceNarrowsTheListOfARendezvousAndTheAdvertisedAddressHeadsIt() throws IOException {
        assertThat(ask(0, "open GLOO_IFACE=10.9.0.0/24 ADVERTISED_ADDRESS=gateway"))
                .contains("ADDR=gateway,10.9.0.1 ");
    }

    /** Neither host has a route to the second address. */
    @Test
    void peersCallTheAdvertisedAddress() throws IOException {
        String common = meetingAt("host0", 30006);

        assertThat(job(0, common, "ADVERTISED_ADDRESS=fd09::1", "").get(0))
                .startsWith(FORMED)
                .contains("on [fd09:0:0:0:0:0:0:1]:");
        assertThat(job(0, common, "ADVERTISED_ADDRESS=10.8.0.1", ""))
                .allMatch(said -> said.contains("rank 1 cannot connect to it at 10.8.0.1:"));
    }

    @Test
    void settingsThatCannotWorkSaySo() throws IOException {
        String join = "join " + meetingAt("10.9.0.1", 30007) + "RANK=0 ";

        assertThat(ask(0, join + "GLOO_IFACE=ib0"))
                .contains("rank 0 has no interface that matches HOROVOD_GLOO_IFACE [ib0]", "eth7 10.9.0.1");
        assertThat(ask(0, join + "ADVERTISED_ADDRESS=host0")).contains("other hosts cannot call 127.0.1.1");
        ask(0, "open PORT_RANGE=30008");
        assertThat(ask(0, join + "PORT_RANGE=30007-30008")).contains("nor on any other port of 30007-30008");
    }

    @Test
    void theErrorSaysWhatBecameOfEachAddress() throws IOException {
        assertThat(ask(1, "join " + meetingAt("nobody,10.9.0.1", 30009) + "RANK=1 START_TIMEOUT=0.2"))
                .contains("nobody:30009 or 10.9.0.1:30009", "at nobody, its name does not resolve; at 10.9.0.1, ");
    }
}
