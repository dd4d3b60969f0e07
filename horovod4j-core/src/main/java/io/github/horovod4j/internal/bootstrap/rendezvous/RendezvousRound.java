package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.membership.SharedSettings;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The forming of one job, from its first registration until every rank has connected or all are told why not. */
final class RendezvousRound {
    /** How long ranks that missed a failed start wait for a sign that the others are trying again. */
    private static final long LATECOMER_GRACE_NANOS = Duration.ofSeconds(3).toNanos();

    private record Participant(Registration registration, Connection connection) {}

    private final SortedMap<Integer, Participant> participants = new TreeMap<>();
    private final BitSet connected = new BitSet();
    private final Registration first;
    private final long graceEndNanos;
    private long deadlineNanos;
    private long timeoutNanos;
    private boolean over;

    /** The failure that everyone here has missed, if there is one. Once the round is over, its own. */
    private @Nullable FailedStart failedStart;

    RendezvousRound(Registration first, @Nullable FailedStart earlier, long nowNanos) {
        this.first = first;
        failedStart = earlier;
        graceEndNanos = nowNanos + LATECOMER_GRACE_NANOS;
        deadlineNanos = nowNanos + first.patienceNanos();
        timeoutNanos = first.timeoutNanos();
    }

    boolean isOver() {
        return over;
    }

    @Nullable
    FailedStart failedStart() {
        return failedStart;
    }

    boolean takesRegistrations() {
        return !over && participants.size() < first.size();
    }

    /** Adds a rank, or tells it that another process has that rank and returns false. */
    boolean register(Registration registration, Connection connection, long nowNanos) {
        int rank = registration.rank();
        if (participants.putIfAbsent(rank, new Participant(registration, connection)) != null) {
            String message = "Two processes claim to be rank " + rank + ". Give each its own "
                    + SettingTable.JOB_RANK.name() + ".";
            connection.send(Reply.writeFailure(new JobFailedException(rank, message, null)));
            return false;
        }
        if (failedStart != null
                && (participants.size() == first.size() || !failedStart.wasMissedBy(registration, nowNanos))) {
            failedStart = null;
        }
        if (nowNanos + registration.patienceNanos() - deadlineNanos < 0) {
            deadlineNanos = nowNanos + registration.patienceNanos();
            timeoutNanos = registration.timeoutNanos();
        }
        if (registration.size() != first.size() || participants.size() == first.size()) {
            announceRoster(nowNanos);
        }
        return true;
    }

    private void announceRoster(long nowNanos) {
        SortedMap<Integer, SharedSettings> sharedSettings = new TreeMap<>();
        participants.forEach((rank, participant) -> {
            Map<String, String> values =
                    new TreeMap<>(participant.registration.sharedSettings().values());
            values.put(SettingTable.JOB_SIZE.name(), Integer.toString(participant.registration.size()));
            sharedSettings.put(rank, new SharedSettings(values));
        });
        try {
            SharedSettings.requireAgreement(sharedSettings);
        } catch (JobFailedException disagreement) {
            fail(disagreement, nowNanos);
            return;
        }
        WireWriter roster = Reply.ROSTER.write();
        List<Member> members = participants.values().stream()
                .map(participant -> participant.registration.member())
                .toList();
        new Roster(new SecureRandom().nextLong(), members).write(roster);
        tellAll(roster);
    }

    void connected(int rank) {
        connected.set(rank);
        if (connected.cardinality() == first.size()) {
            end(Reply.STARTED.write());
        }
    }

    void lost(int rank, String reason, long nowNanos) {
        String message = "rank " + rank + " was lost while the job was starting: " + reason + ". See its own output.";
        fail(new JobFailedException(rank, message, null), nowNanos);
    }

    /** Fails the round if its time is up, and returns how long it has left. */
    long checkDeadline(long nowNanos) {
        long leftNanos =
                Math.min(deadlineNanos - nowNanos, failedStart == null ? Long.MAX_VALUE : graceEndNanos - nowNanos);
        if (leftNanos <= 0) {
            fail(failedStart == null ? timeout() : failedStart.failure(), nowNanos);
        }
        return leftNanos;
    }

    private JobFailedException timeout() {
        boolean registering = takesRegistrations();
        BitSet missing = new BitSet();
        IntStream.range(0, first.size())
                .filter(rank -> registering ? !participants.containsKey(rank) : !connected.get(rank))
                .forEach(missing::set);
        String what = registering ? " did not reach the rendezvous in " : " could not connect to the other ranks in ";
        return new JobFailedException(
                missing.nextSetBit(0),
                Words.ranks(missing) + what + Words.seconds(timeoutNanos)
                        + ". Check that every rank is running and reachable, or raise "
                        + SettingTable.START_TIMEOUT.name() + ".",
                null);
    }

    private void fail(JobFailedException failure, long nowNanos) {
        if (takesRegistrations()) {
            Set<Integer> told = new HashSet<>(participants.keySet());
            if (failedStart != null) {
                told.addAll(failedStart.told());
            }
            failedStart = new FailedStart(failure, told, failedStart == null ? nowNanos : failedStart.atNanos());
        }
        end(Reply.writeFailure(failure));
    }

    private void end(WireWriter outcome) {
        if (!over) {
            over = true;
            tellAll(outcome);
        }
    }

    private void tellAll(WireWriter message) {
        participants.values().forEach(participant -> participant.connection.send(message));
    }

    /**
     * A start that failed, kept for those of its ranks that are still on their way.
     *
     * @param told the ranks that know
     */
    record FailedStart(JobFailedException failure, Set<Integer> told, long atNanos) {
        /** A rank that was told, or whose process is younger than the failure, belongs to a new attempt. */
        boolean wasMissedBy(Registration registration, long nowNanos) {
            return !told.contains(registration.rank()) && registration.processAgeNanos() > nowNanos - atNanos;
        }
    }
}
