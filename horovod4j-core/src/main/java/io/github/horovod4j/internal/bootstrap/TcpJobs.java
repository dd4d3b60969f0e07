package io.github.horovod4j.internal.bootstrap;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.HostName;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.rendezvous.Endpoint;
import io.github.horovod4j.internal.bootstrap.rendezvous.RendezvousClient;
import io.github.horovod4j.internal.controller.Tree;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.LocalFault;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.shm.SharedSegment;
import io.github.horovod4j.internal.transport.tcp.Acceptor;
import io.github.horovod4j.internal.transport.tcp.TcpTransport;
import java.util.function.BooleanSupplier;

/** Forms a job on the TCP back end. */
final class TcpJobs {
    private TcpJobs() {}

    static Job start(JobFactory factory, int rank, int size, Endpoint rendezvous) {
        return start(factory, rank, size, rendezvous, () -> false);
    }

    /** Gives up once the start is {@code cancelled}. */
    static Job start(JobFactory factory, int rank, int size, Endpoint rendezvous, BooleanSupplier cancelled) {
        try {
            return connect(factory, rank, size, rendezvous, cancelled);
        } catch (JobFailedException failure) {
            throw failure;
        } catch (RuntimeException | Error e) {
            if (LocalFault.isShortage(e)) {
                throw LocalFault.of(rank, e);
            }
            throw e;
        }
    }

    private static Job connect(JobFactory factory, int rank, int size, Endpoint rendezvous, BooleanSupplier cancelled) {
        Settings settings = factory.settings();
        Network network = Network.ofRank(rendezvous.secret(), settings);
        RendezvousClient client = new RendezvousClient(network, rendezvous, rank, size, settings, cancelled);
        TcpTransport made = null;
        try {
            String host = HostName.ownName(settings);
            long sharedMemoryBytes = settings.get(SettingTable.SHARED_MEMORY)
                    ? SharedSegment.freeBytes().orElse(Member.NO_SHARED_MEMORY)
                    : Member.NO_SHARED_MEMORY;
            Acceptor acceptor = new Acceptor(network);
            Roster roster = client.register(
                    route -> new Member(host, PeerListener.open(acceptor, route, settings), sharedMemoryBytes));
            TcpTransport transport = new TcpTransport(network, acceptor, roster, rank);
            made = transport;
            for (int neighbour : Tree.of(rank, size).watched()) {
                transport.open(neighbour, Transport.CONTROL_LANE);
            }
            client.awaitStart(transport::isConnected, transport::startFailure);
            // If this throws, no coordinator is left to close the network.
            return factory.start(roster.place(rank), transport, client::reportFailure);
        } catch (RuntimeException | Error e) {
            try (network) {
                client.reportFailure(e instanceof JobFailedException failure ? failure : LocalFault.of(rank, e));
            } finally {
                if (made != null) {
                    made.closeSharedMemory();
                }
            }
            throw e;
        } finally {
            client.close();
        }
    }
}
