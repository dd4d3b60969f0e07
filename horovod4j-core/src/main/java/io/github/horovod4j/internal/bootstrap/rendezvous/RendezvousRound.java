package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.membership.SharedSettings;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Connected;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Failure;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Registration;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.wire.Records;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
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

    /**
     * A start that failed, kept for those of its ranks that are still on their way.
     *
     * @param told the ranks that know
     */
    private record FailedStart(Failure failure, Set<Integer> told, long atNanos) {
        /** A rank that was told, or whose process is younger than the failure, belongs to a new attempt. */
        boolean wasMissedBy(Registration registration, long nowNanos) {
            return !told.contains(registration.rank()) && registration.processAgeNanos() > nowNanos - atNanos;
        }
    }

    private final SortedMap<Integer, Registration> registrations = new TreeMap<>();
    private final List<Connection> connections = new ArrayList<>();
    private final BitSet connected = new BitSet();
    private final int size;
    private final long graceEndNanos;
    private long deadlineNanos;
    private long timeoutNanos;
    private @Nullable Record outcome;

    /** The failure that everyone here has missed, if there is one. Once the round is over, its own. */
    private @Nullable FailedStart failedStart;

    RendezvousRound(Registration first, @Nullable RendezvousRound previous, long nowNanos) {
        size = first.size();
        failedStart = previous == null ? null : previous.failedStart;
        graceEndNanos = nowNanos + LATECOMER_GRACE_NANOS;
        deadlineNanos = nowNanos + first.remainingNanos();
        timeoutNanos = first.timeoutNanos();
    }

    boolean isOver() {
        return outcome != null;
    }

    boolean takesRegistrations() {
        return !isOver() && registrations.size() < size;
    }

    /** Adds a rank, or tells it that another process has that rank and returns false. */
    boolean register(Registration registration, Connection connection, long nowNanos) {
        int rank = registration.rank();
        if (registrations.putIfAbsent(rank, registration) != null) {
            connection.send(new Failure(
                    rank,
                    "Two processes claim to be rank " + rank + ". Give each its own " + SettingTable.JOB_RANK.name()
                            + "."));
            return false;
        }
        connections.add(connection);
        if (failedStart != null && (registrations.size() == size || !failedStart.wasMissedBy(registration, nowNanos))) {
            failedStart = null;
        }
        if (nowNanos + registration.remainingNanos() - deadlineNanos < 0) {
            deadlineNanos = nowNanos + registration.remainingNanos();
            timeoutNanos = registration.timeoutNanos();
        }
        if (registration.size() != size || registrations.size() == size) {
            announceRoster(nowNanos);
        }
        return true;
    }

    private void announceRoster(long nowNanos) {
        SortedMap<Integer, Map<String, String>> sharedSettings = new TreeMap<>();
        List<Member> members = new ArrayList<>();
        registrations.forEach((rank, registration) -> {
            Map<String, String> values = new TreeMap<>(registration.sharedSettings());
            values.put(SettingTable.JOB_SIZE.name(), Integer.toString(registration.size()));
            sharedSettings.put(rank, values);
            registration.member().ifPresent(members::add);
        });
        try {
            SharedSettings.requireAgreement(sharedSettings);
            if (members.size() == size) {
                tellAll(new Roster(new SecureRandom().nextLong(), members));
            }
        } catch (JobFailedException disagreement) {
            fail(new Failure(disagreement), nowNanos);
        }
    }

    void connected(int rank) {
        connected.set(rank);
        if (connected.cardinality() == size) {
            end(new Connected());
        }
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

    private Failure timeout() {
        boolean registering = takesRegistrations();
        BitSet missing = new BitSet();
        IntStream.range(0, size)
                .filter(rank -> registering ? !registrations.containsKey(rank) : !connected.get(rank))
                .forEach(missing::set);
        String what = registering ? " did not reach the rendezvous in " : " could not connect to the other ranks in ";
        return new Failure(
                missing.nextSetBit(0),
                Words.ranks(missing) + what + Words.seconds(timeoutNanos)
                        + ". Check that every rank is running and reachable, or raise "
                        + SettingTable.START_TIMEOUT.name() + ".");
    }

    /** Fails the round, unless it is over, and returns the first cause that is known here. */
    Failure fail(Failure failure, long nowNanos) {
        if (takesRegistrations()) {
            Set<Integer> told = new HashSet<>(registrations.keySet());
            if (failedStart != null) {
                told.addAll(failedStart.told());
            }
            failedStart = new FailedStart(failure, told, failedStart == null ? nowNanos : failedStart.atNanos());
        }
        end(failure);
        return outcome instanceof Failure first ? first : failure;
    }

    private void end(Record how) {
        if (outcome == null) {
            tellAll(how);
            outcome = how;
        }
    }

    private void tellAll(Record message) {
        WireWriter bytes = Records.write(message);
        connections.forEach(connection -> connection.send(bytes));
    }
}
