package io.github.horovod4j.internal.bootstrap;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.HostName;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.membership.SharedSettings;
import io.github.horovod4j.internal.bootstrap.rendezvous.RendezvousClient;
import io.github.horovod4j.internal.bootstrap.rendezvous.RendezvousParameters;
import io.github.horovod4j.internal.controller.Tree;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.shm.SharedSegment;
import io.github.horovod4j.internal.transport.tcp.Acceptor;
import io.github.horovod4j.internal.transport.tcp.TcpTransport;

/** Forms a job on the TCP back end. */
final class TcpJobs {
    private TcpJobs() {}

    static Job start(JobFactory factory, RendezvousParameters parameters) {
        Settings settings = factory.settings();
        String host = HostName.ownName(settings);
        long sharedMemoryBytes = settings.get(SettingTable.SHARED_MEMORY)
                ? SharedSegment.freeBytes().orElse(Member.NO_SHARED_MEMORY)
                : Member.NO_SHARED_MEMORY;
        int rank = parameters.rank();
        Network network = Network.ofRank(parameters.secret(), settings);
        Roster roster;
        TcpTransport transport;
        RendezvousClient rendezvous = new RendezvousClient(
                network, parameters, new SharedSettings(settings.jobWide()), settings.get(SettingTable.START_TIMEOUT));
        try (rendezvous) {
            Acceptor acceptor = new Acceptor(network);
            roster = rendezvous.register(
                    route -> new Member(host, PeerListener.open(acceptor, route, settings), sharedMemoryBytes));
            transport = new TcpTransport(network, acceptor, roster, rank);
            for (int neighbour : Tree.of(rank, parameters.size()).watched()) {
                transport.open(neighbour, Transport.CONTROL_LANE);
            }
            rendezvous.awaitStart(transport::isConnected, transport::firstUnreachable);
        } catch (RuntimeException | Error e) {
            if (e instanceof JobFailedException failure) {
                rendezvous.reportFailure(failure);
            }
            network.close();
            throw e;
        }
        return factory.start(roster.place(rank), transport, rendezvous::reportFailure);
    }
}
