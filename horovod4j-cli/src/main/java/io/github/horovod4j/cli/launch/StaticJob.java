package io.github.horovod4j.cli.launch;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.Rendezvous;
import io.github.horovod4j.cli.hosts.Host;
import io.github.horovod4j.cli.hosts.HostList;
import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.cli.program.Jvm;
import io.github.horovod4j.cli.program.Program;
import io.github.horovod4j.cli.spawn.Spawner;
import io.github.horovod4j.cli.spawn.Ssh;
import io.github.horovod4j.cli.text.Shell;
import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.settings.SettingTable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A job on the TCP back end, whose ranks the launcher starts itself.
 *
 * @param hosts each with as many slots as it gets ranks
 * @param variables the user's settings, for every rank
 */
public record StaticJob(Program program, HostList hosts, Map<String, String> variables) {
    /** Returns 0, or the exit code of the rank that failed first. */
    public int run(Map<Host, Spawner> spawners, Console console) throws IOException, InterruptedException {
        List<Host> hostOfRank = hosts.bySlot();
        try (Rendezvous rendezvous = openRendezvous()) {
            return new Supervisor(console).run(hostOfRank.size(), rank -> {
                Host host = hostOfRank.get(rank);
                Map<String, String> environment = environment(rank, hostOfRank);
                environment.putAll(rendezvous.config(rank, hostOfRank.size()).settings());
                return requireNonNull(spawners.get(host)).start(program, host.slots(), environment);
            });
        }
    }

    /** A job on this host alone stays on loopback. */
    private Rendezvous openRendezvous() {
        HorovodConfig.Builder config = HorovodConfig.builder();
        variables.forEach(config::set);
        InetSocketAddress address = hosts.isAllLocal()
                ? new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)
                : new InetSocketAddress(0);
        return Rendezvous.open(address, config.build());
    }

    private Map<String, String> environment(int rank, List<Host> hostOfRank) {
        Placement placement =
                Placement.of(rank, hostOfRank.stream().map(Host::name).toList());
        Map<String, String> environment = new HashMap<>(variables);
        environment.put(SettingTable.JOB_RANK.name(), Integer.toString(rank));
        environment.put(SettingTable.JOB_SIZE.name(), Integer.toString(placement.size()));
        environment.put(SettingTable.LOCAL_RANK.name(), Integer.toString(placement.localRank()));
        environment.put(SettingTable.LOCAL_SIZE.name(), Integer.toString(placement.localSize()));
        environment.put(SettingTable.CROSS_RANK.name(), Integer.toString(placement.crossRank()));
        environment.put(SettingTable.CROSS_SIZE.name(), Integer.toString(placement.crossSize()));
        if (hosts.all().size() > 1) {
            // Clones of one image often have one host name.
            environment.put(SettingTable.HOSTNAME.name(), hostOfRank.get(rank).name());
        }
        return environment;
    }

    /** Writes each rank's variables and command as for a shell. No host is asked, and nothing is opened. */
    public String describe(Ssh ssh) {
        List<Host> hostOfRank = hosts.bySlot();
        StringBuilder text = new StringBuilder();
        for (int rank = 0; rank < hostOfRank.size(); rank++) {
            Host host = hostOfRank.get(rank);
            Map<String, String> environment = environment(rank, hostOfRank);
            environment.put(SettingTable.RENDEZVOUS_HOST.name(), hosts.isAllLocal() ? "(loopback)" : "(this host)");
            environment.put(SettingTable.RENDEZVOUS_PORT.name(), "(a free port)");
            environment.put(SettingTable.SECRET.name(), "(hidden)");
            Jvm.Host jvm = host.isLocal() ? Jvm.Host.current() : Jvm.Host.unseen();
            text.append("# rank %s on %s%s%n%s %s%n"
                    .formatted(
                            rank,
                            host.name(),
                            host.isLocal() ? "" : ", sent to the standard input of: " + Shell.join(ssh.command(host)),
                            Shell.assignments(environment),
                            Shell.join(program.command(jvm, host.slots()))));
        }
        return text.toString();
    }
}
