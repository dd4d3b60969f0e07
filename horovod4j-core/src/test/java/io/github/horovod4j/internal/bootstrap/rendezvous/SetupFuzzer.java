package io.github.horovod4j.internal.bootstrap.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.fuzz.FuzzInput;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.membership.SharedSettings;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.EmbeddedConnection;
import io.github.horovod4j.internal.transport.tcp.Hellos;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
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

    private static final Path FOLDER = Path.of("target", "fuzz-invitations");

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
            assertThat(refusal.getMessage()).containsAnyOf("malformed message: ", "it holds no invitation");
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
            Registration registration = Registration.read(reader(input.chunk()));
            assertThat(Registration.read(reader(registration.write().toArray())))
                    .isEqualTo(registration);
            round = round == null ? new RendezvousRound(registration, null, 0) : round;
            round.register(registration, connection, 0);
        } while (input.hasMore() && round.takesRegistrations());
        round.checkDeadline(round.checkDeadline(0));
        assertThat(round.isOver()).as("over at its deadline").isTrue();
    }

    private static void reply(WireReader message) {
        switch (message.choice(List.of(Reply.values()))) {
            case ROSTER -> {
                Roster roster = Roster.read(message);
                for (int rank = 0; rank < Math.min(4, roster.members().size()); rank++) {
                    assertThat(roster.place(rank).crossRank()).isNotNegative();
                    roster.sharedMemoryBytesNear(rank);
                }
            }
            case FAILED -> assertThat(Reply.readFailure(message).rank()).isNotNegative();
            case STARTED, SUPERVISED -> {}
        }
    }

    private static void readFile(byte[] contents) throws IOException {
        RendezvousFile file =
                new RendezvousFile(FOLDER, "process " + ProcessHandle.current().pid());
        file.write(List.of("localhost"), 1, "to be replaced");
        try {
            Files.write(file.path(), contents);
            RendezvousParameters parameters = file.await(1, 2, Duration.ZERO).orElseThrow();
            assertThat(parameters.port()).isBetween(1, 65_535);
            assertThat(parameters.hosts()).isNotEmpty().doesNotContain("");
            assertThat(parameters.secret()).isNotEmpty();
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
            SharedSettings sharedSettings = new SharedSettings(Map.of("A", "1"));
            registrations.chunk(new Registration(rank, 3, members.get(rank), sharedSettings, 900, 800, 700)
                    .write()
                    .toArray());
        }
        WireWriter roster = Reply.ROSTER.write();
        new Roster(-7, members).write(roster);
        WireWriter failure = Reply.writeFailure(new JobFailedException(2, "rank 2 was lost", null));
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
