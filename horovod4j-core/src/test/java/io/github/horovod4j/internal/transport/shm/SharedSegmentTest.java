package io.github.horovod4j.internal.transport.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharedSegmentTest {
    private static final int BYTES = 4096;

    @BeforeEach
    void needSharedMemory() {
        Needs.that(SharedSegment.freeBytes().isPresent(), "/dev/shm");
    }

    @Test
    void aSegmentIsItsOwnersAloneAndHasNoName() throws IOException {
        try (SharedSegment segment = SharedSegment.create(BYTES)) {
            Path file = Path.of("/proc/self/fd/" + segment.handle().descriptor());
            assertThat(Files.getPosixFilePermissions(file)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
            assertThat(Files.getOwner(file)).isEqualTo(Files.getOwner(Path.of("/proc/self")));
            assertThat(Files.getAttribute(file, "unix:nlink")).isEqualTo(0);
        }
    }

    @Test
    void onlyTheRightTicketLeadsToIt() throws IOException {
        try (SharedSegment segment = SharedSegment.create(BYTES)) {
            SharedSegment.Handle handle = segment.handle();
            segment.region().put(0, (byte) 7);
            try (SharedSegment attached = SharedSegment.attach(handle, BYTES)) {
                assertThat(attached.region().get(0)).isEqualTo((byte) 7);
            }

            SharedSegment.Handle guess =
                    new SharedSegment.Handle(handle.processId(), handle.descriptor(), handle.token() + 1);
            assertThatIOException().isThrownBy(() -> SharedSegment.attach(guess, BYTES));
            assertThatIOException().isThrownBy(() -> SharedSegment.attach(handle, 2 * BYTES));
        }
    }

    @Test
    void anInterruptedThreadGetsItsSegmentAndStaysInterrupted() throws IOException {
        Thread.currentThread().interrupt();
        try (SharedSegment segment = SharedSegment.create(BYTES);
                SharedSegment attached = SharedSegment.attach(segment.handle(), BYTES)) {
            assertThat(attached.region().capacity()).isEqualTo(BYTES);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theLastSideToCloseFreesThePages(boolean creatorFirst) throws IOException {
        SharedSegment created = SharedSegment.create(BYTES);
        SharedSegment attached = SharedSegment.attach(created.handle(), BYTES);
        try (FileChannel file = open(created)) {
            (creatorFirst ? created : attached).close();
            assertThat(file.size()).isGreaterThan(BYTES);
            Thread.currentThread().interrupt();
            (creatorFirst ? attached : created).close();
            assertThat(Thread.interrupted()).isTrue();
            assertThat(file.size()).isZero();
        }
    }

    /** Uses a segment once its input has a line. */
    static final class Peer {
        public static void main(String[] handle) throws IOException {
            try (SharedSegment segment = SharedSegment.attach(
                    new SharedSegment.Handle(
                            Long.parseLong(handle[0]), Integer.parseInt(handle[1]), Long.parseLong(handle[2])),
                    BYTES)) {
                System.out.println("attached");
                System.out.println(System.in.read() + " " + segment.region().get(0));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anotherProcessKeepsThePagesUntilItClosesOrDies(boolean dies) throws Exception {
        SharedSegment created = SharedSegment.create(BYTES);
        SharedSegment.Handle handle = created.handle();
        List<String> command =
                Child.briefJava(Peer.class, "" + handle.processId(), "" + handle.descriptor(), "" + handle.token());
        try (FileChannel file = open(created);
                Child peer = Child.start(command, Map.of())) {
            peer.awaitOutput("attached");
            if (dies) {
                peer.process().destroyForcibly().waitFor();
                created.close();
            } else {
                created.close();
                assertThat(file.size()).isGreaterThan(BYTES);
                peer.tell("");
                peer.awaitSuccess();
            }
            assertThat(file.size()).isZero();
        }
    }

    private static FileChannel open(SharedSegment segment) throws IOException {
        return FileChannel.open(Path.of("/proc/self/fd/" + segment.handle().descriptor()));
    }
}
