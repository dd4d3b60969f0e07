package io.github.horovod4j.internal.bootstrap.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Rendezvous;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Connected;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Registration;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.ConnectionHandler;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.net.Secret;
import io.github.horovod4j.internal.transport.net.Tls;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.testing.Child;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The limit on unproven callers does not limit a job. */
class ManyRanksTest {
    private static final int SIZE = 1000;
    private static final long PATIENCE_NANOS = Child.DEADLINE.toNanos();

    private final List<Object> outcomes = new ArrayList<>();

    /** One thread plays them all, so they are slow to answer: up to half are pushed out, and must dial again. */
    @Test
    void aThousandRanksThatDialAtOnceAllStart() {
        try (Rendezvous rendezvous = Rendezvous.open();
                Network ranks = new Network(new Secret(rendezvous.secret()), Tls.onRequest(), Child.DEADLINE)) {
            for (int rank = 0; rank < SIZE; rank++) {
                ranks.dial(rendezvous.address(), new Rank(rank));
            }
            while (outcomes.size() < SIZE) {
                ranks.run(PATIENCE_NANOS);
                assertThat(outcomes).isSubsetOf(Connected.class.getSimpleName());
            }
        }
    }

    private final class Rank implements ConnectionHandler {
        private final int rank;

        Rank(int rank) {
            this.rank = rank;
        }

        @Override
        public void opened(Connection connection) {
            Member member = new Member("host", new InetSocketAddress(connection.localAddress(), 0), 0);
            connection.send(
                    new Registration(rank, SIZE, Optional.of(member), Map.of(), PATIENCE_NANOS, PATIENCE_NANOS, 0));
        }

        @Override
        public void received(Connection connection, WireReader message) {
            // Only its kind is read, or this one thread would decode a million members.
            String reply = message.text();
            if (reply.equals(Roster.class.getSimpleName())) {
                connection.send(new Connected());
            } else {
                outcomes.add(reply);
            }
        }

        @Override
        public void ended(IOException reason) {
            outcomes.add(reason);
        }
    }
}
