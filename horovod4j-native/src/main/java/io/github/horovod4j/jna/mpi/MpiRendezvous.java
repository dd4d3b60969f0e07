package io.github.horovod4j.jna.mpi;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.HostName;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.bootstrap.membership.SharedSettings;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.jna.binding.MpiComm;
import io.github.horovod4j.jna.binding.MpiRequest;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The start of a job: every rank reports its host and settings to rank 0, which responds with all the hosts or with
 * what is wrong. These are plain messages, because a collective could neither give up nor say who is missing.
 */
final class MpiRendezvous {
    /** Rank 0 knows who is missing, so its response at the deadline is worth a short wait. */
    static final Duration RESPONSE_GRACE = Duration.ofSeconds(2);

    private static final int TAG = 0;

    private record Message(int sender, WireReader body) {}

    private final CountingComm comm;
    private final int rank;
    private final int size;
    private final Settings settings;
    private Deadline deadline;
    private boolean allArrived;

    MpiRendezvous(CountingComm comm, int rank, int size, Settings settings, Deadline deadline) {
        this.comm = comm;
        this.rank = rank;
        this.size = size;
        this.settings = settings;
        this.deadline = deadline;
    }

    /** Returns this rank's place, or throws {@link JobFailedException} if ranks are missing or disagree. */
    Placement run() {
        WireWriter report = new WireWriter().number(deadline.left().toNanos()).text(HostName.ownName(settings));
        new SharedSettings(settings.jobWide()).write(report);
        WireReader response = rank == 0 ? runAsRoot(report) : runAsNonRoot(report);
        allArrived = response.flag();
        if (!response.flag()) {
            throw new JobFailedException(response.number(size - 1), response.text(), null);
        }
        return Placement.of(rank, Stream.generate(response::text).limit(size).toList());
    }

    /** Tells whether the ranks are still in sync, even if they then disagreed. */
    boolean allArrived() {
        return allArrived;
    }

    private WireReader runAsNonRoot(WireWriter report) {
        send(report, List.of(0));
        deadline = deadline.plus(RESPONSE_GRACE);
        Message response = receive();
        if (response == null) {
            BitSet root = new BitSet();
            root.set(0);
            throw missingRanks(root);
        }
        return response.body;
    }

    private WireReader runAsRoot(WireWriter ownReport) {
        SortedMap<Integer, String> hosts = new TreeMap<>();
        SortedMap<Integer, SharedSettings> settingsByRank = new TreeMap<>();
        BitSet missing = new BitSet();
        missing.set(0, size);
        Message report = new Message(0, readerOf(ownReport));
        while (report != null) {
            missing.clear(report.sender);
            deadline = deadline.orSooner(Deadline.in(Duration.ofNanos(report.body.number())));
            hosts.put(report.sender, report.body.text());
            settingsByRank.put(report.sender, SharedSettings.read(report.body));
            report = missing.isEmpty() ? null : receive();
        }
        WireWriter response = new WireWriter().flag(missing.isEmpty());
        try {
            if (!missing.isEmpty()) {
                throw missingRanks(missing);
            }
            SharedSettings.requireAgreement(settingsByRank);
            response.flag(true);
            hosts.values().forEach(response::text);
        } catch (JobFailedException failure) {
            response.flag(false).number(failure.rank()).text(Words.reason(failure));
        }
        send(response, IntStream.range(1, size).boxed().toList());
        // MPI sends only while it is called, and after a failure nothing else would call it.
        Deadline.in(RESPONSE_GRACE).await(comm::testAbandoned);
        return readerOf(response);
    }

    private JobFailedException missingRanks(BitSet missing) {
        return new JobFailedException(
                missing.nextSetBit(0),
                Words.ranks(missing) + " did not call init in "
                        + Words.seconds(settings.get(SettingTable.START_TIMEOUT).toNanos())
                        + ". Every rank must call it as often as the others. If it is only late, raise "
                        + SettingTable.START_TIMEOUT.name() + ".",
                null);
    }

    private static WireReader readerOf(WireWriter message) {
        return new WireReader(ByteBuffer.wrap(message.toArray()));
    }

    private void send(WireWriter message, List<Integer> peers) {
        ByteBuffer bytes = ByteBuffer.allocateDirect(message.lengthBytes()).put(0, message.toArray());
        peers.forEach(peer -> comm.abandonSend(comm.send(bytes, bytes.capacity(), peer, TAG)));
    }

    /** Returns the next message from anyone, or null at the deadline. */
    private @Nullable Message receive() {
        MpiComm.Envelope envelope = deadline.await(() -> comm.probe() != null) ? comm.probe() : null;
        if (envelope == null) {
            return null;
        }
        ByteBuffer bytes = ByteBuffer.allocateDirect(envelope.lengthBytes());
        MpiRequest request = comm.receive(bytes, envelope.peer(), TAG);
        if (!deadline.await(() -> comm.hasReceived(request))) {
            comm.abandonReceive(request);
            return null;
        }
        return new Message(envelope.peer(), new WireReader(bytes));
    }
}
