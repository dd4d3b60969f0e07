package io.github.horovod4j.internal.bootstrap.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.fuzz.FuzzInput;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Connected;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Failure;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Registration;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.EmbeddedConnection;
import io.github.horovod4j.internal.transport.tcp.Hellos;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.Records;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Feeds the decoders of what is said while a job forms. Whatever they accept must also be fit for use. */
public final class SetupFuzzer {
    private enum Kind {
        REGISTRATIONS,
        REPLY,
        HELLO,
        FILE
    }

    private static final Path FOLDER = Path.of("target", "fuzz-rendezvous");

    private SetupFuzzer() {}

    public static boolean run(FuzzInput input) {
        try {
            switch (Kind.values()[input.choice() % Kind.values().length]) {
                case REGISTRATIONS -> register(input);
                case REPLY -> reply(reader(input.rest()));
                case HELLO -> Hellos.decode(reader(input.rest()));
                case FILE -> readFile(input.rest());
            }
            return true;
        } catch (MalformedMessageException | IOException refusal) {
            assertThat(refusal.getMessage()).containsAnyOf("malformed message: ", "it holds no rendezvous");
            return false;
        }
    }

    private static WireReader reader(byte[] message) {
        return new WireReader(ByteBuffer.wrap(message));
    }

    /** Takes a round through its registrations, and on to its deadline. */
    private static void register(FuzzInput input) {
        Connection connection = EmbeddedConnection.sink();
        RendezvousRound round = null;
        do {
            Registration registration = (Registration) Records.read(reader(input.chunk()), Registration.class);
            assertThat(Records.read(reader(Records.write(registration).toArray()), Registration.class))
                    .isEqualTo(registration);
            round = round == null ? new RendezvousRound(registration, null, 0) : round;
            round.register(registration, connection, 0);
        } while (input.hasMore() && round.takesRegistrations());
        round.checkDeadline(round.checkDeadline(0));
        assertThat(round.isOver()).as("over at its deadline").isTrue();
    }

    private static void reply(WireReader message) {
        Record reply = Records.read(message, Roster.class, Connected.class, Failure.class);
        if (reply instanceof Roster roster) {
            for (int rank = 0; rank < Math.min(4, roster.members().size()); rank++) {
                assertThat(roster.place(rank).crossRank()).isNotNegative();
                roster.sharedMemoryBytesNear(rank);
            }
        } else if (reply instanceof Failure failure) {
            assertThat(failure.rank()).isNotNegative();
        }
    }

    private static void readFile(byte[] contents) throws IOException {
        RendezvousFile file =
                new RendezvousFile(FOLDER, "process " + ProcessHandle.current().pid());
        file.write(new Endpoint(List.of("localhost"), 1, "to be replaced"));
        try {
            Files.write(file.path(), contents);
            Endpoint rendezvous = file.await(Duration.ZERO).orElseThrow();
            assertThat(rendezvous.port()).isBetween(1, 65_535);
            assertThat(rendezvous.hosts()).isNotEmpty().doesNotContain("");
            assertThat(rendezvous.secret()).isNotEmpty();
        } finally {
            file.delete();
        }
    }

    public static List<byte[]> samples() {
        List<Member> members = IntStream.range(0, 3)
                .mapToObj(rank -> new Member(
                        "host" + rank / 2,
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), 9000 + rank),
                        1 << 20))
                .toList();
        FuzzInput.Builder registrations = sample(Kind.REGISTRATIONS);
        for (int rank = 0; rank < members.size(); rank++) {
            Registration registration =
                    new Registration(rank, 3, Optional.of(members.get(rank)), Map.of("A", "1"), 900, 800, 700);
            registrations.chunk(Records.write(registration).toArray());
        }
        WireWriter roster = Records.write(new Roster(-7, members));
        WireWriter failure = Records.write(new Failure(2, "rank 2 was lost"));
        return Stream.of(
                        registrations,
                        sample(Kind.REPLY).rest(roster.toArray()),
                        sample(Kind.REPLY).rest(failure.toArray()),
                        sample(Kind.HELLO).rest(Hellos.sample().toArray()),
                        sample(Kind.FILE).rest("127.0.0.1\n40000\ns\n".getBytes(UTF_8)))
                .map(FuzzInput.Builder::build)
                .toList();
    }

    private static FuzzInput.Builder sample(Kind kind) {
        return new FuzzInput.Builder().choice(kind.ordinal());
    }
}
