package io.github.horovod4j.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.net.Secret;
import io.github.horovod4j.internal.transport.net.Tls;
import io.github.horovod4j.testing.Child;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class TcpTransportTest {
    @Test
    void aCallThatReachesTheWrongRankIsRefused() throws IOException {
        try (Network network = new Network(new Secret("shared"), Tls.onRequest(), Child.DEADLINE)) {
            List<Acceptor> acceptors = new ArrayList<>();
            List<Member> members = new ArrayList<>();
            for (int rank = 0; rank < 3; rank++) {
                acceptors.add(new Acceptor(network));
                members.add(new Member(
                        "host",
                        acceptors.get(rank).listen(InetAddress.getLoopbackAddress(), PortRange.ANY),
                        Member.NO_SHARED_MEMORY));
            }
            Roster crossed = new Roster(1, List.of(members.get(1), members.get(0), members.get(2)));
            Transport second = new TcpTransport(network, acceptors.get(1), new Roster(1, members), 1);
            Transport third = new TcpTransport(network, acceptors.get(2), crossed, 2);
            Pipe misrouted = third.open(0, Transport.CONTROL_LANE);
            while (misrouted.endReason() == null && misrouted.claim() == null) {
                network.run(1_000_000);
            }
            assertThat(misrouted.endReason()).contains("rank 2 cannot connect");
            assertThat(second.open(2, Transport.CONTROL_LANE).claim()).isNull();
        }
    }
}
