package io.github.horovod4j.jna.mpi;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.HostName;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.bootstrap.membership.SharedSettings;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.Records;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.jna.binding.MpiComm;
import io.github.horovod4j.jna.binding.MpiRequest;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The start of a job: every rank reports its host and settings to rank 0, which responds with all the hosts or with
 * what is wrong. These are plain messages, because a collective could neither give up nor say who is missing.
 */
final class MpiRendezvous {
    /** Rank 0 knows who is missing, so its response at the deadline is worth a short wait. */
    static final Duration RESPONSE_GRACE = Duration.ofSeconds(2);

    private static final int TAG = 0;

    private record Report(int rank, long remainingNanos, String host, Map<String, String> sharedSettings) {}

    private record Hosts(List<String> byRank) {}

    /** With no {@code missingCount}, all ranks have arrived and disagree. */
    private record Failure(int missingCount, int rank, String message) {}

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
        Report report = new Report(rank, deadline.left().toNanos(), HostName.ownName(settings), settings.jobWide());
        Record response = rank == 0 ? runAsRoot(report) : runAsNonRoot(report);
        if (response instanceof Failure failure) {
            allArrived = failure.missingCount == 0;
            throw new JobFailedException(failure.rank, failure.message, null);
        }
        allArrived = true;
        return Placement.of(rank, ((Hosts) response).byRank);
    }

    /** Tells whether the ranks are still in sync, even if they then disagreed. */
    boolean allArrived() {
        return allArrived;
    }

    private Record runAsNonRoot(Report report) {
        send(report, List.of(0));
        deadline = deadline.plus(RESPONSE_GRACE);
        Record response = receive(Hosts.class, Failure.class);
        return response == null ? missingRanks(BitSet.valueOf(new long[] {1})) : response;
    }

    private Record runAsRoot(Report ownReport) {
        SortedMap<Integer, String> hosts = new TreeMap<>();
        SortedMap<Integer, Map<String, String>> settingsByRank = new TreeMap<>();
        BitSet missing = new BitSet();
        missing.set(0, size);
        Report report = ownReport;
        while (report != null) {
            missing.clear(report.rank);
            deadline = deadline.orSooner(Deadline.in(Duration.ofNanos(report.remainingNanos)));
            hosts.put(report.rank, report.host);
            settingsByRank.put(report.rank, report.sharedSettings);
            report = missing.isEmpty() ? null : (Report) receive(Report.class);
        }
        Record response = missing.isEmpty() ? agree(settingsByRank, hosts) : missingRanks(missing);
        send(response, IntStream.range(1, size).boxed().toList());
        // MPI sends only while it is called, and after a failure nothing else would call it.
        Deadline.in(RESPONSE_GRACE).await(comm::testAbandoned);
        return response;
    }

    private static Record agree(
            SortedMap<Integer, Map<String, String>> settingsByRank, SortedMap<Integer, String> hosts) {
        try {
            SharedSettings.requireAgreement(settingsByRank);
            return new Hosts(List.copyOf(hosts.values()));
        } catch (JobFailedException disagreement) {
            return new Failure(0, disagreement.rank(), Words.reason(disagreement));
        }
    }

    private Failure missingRanks(BitSet missing) {
        return new Failure(
                missing.cardinality(),
                missing.nextSetBit(0),
                Words.ranks(missing) + " did not call init in "
                        + Words.seconds(settings.get(SettingTable.START_TIMEOUT).toNanos())
                        + ". Every rank must call it as often as the others. If it is only late, raise "
                        + SettingTable.START_TIMEOUT.name() + ".");
    }

    private void send(Record message, List<Integer> peers) {
        byte[] encoded = Records.write(message).toArray();
        ByteBuffer bytes = ByteBuffer.allocateDirect(encoded.length).put(0, encoded);
        peers.forEach(peer -> comm.abandonSend(comm.send(bytes, bytes.capacity(), peer, TAG)));
    }

    /** Returns the next message from anyone, or null at the deadline. */
    private @Nullable Record receive(Class<?>... expected) {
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
        return Records.read(new WireReader(bytes), expected);
    }
}
